// The reading pane. An item and each side of a comparison are parts of one kind: a picture and a text.
const $ = (id) => document.getElementById(id);
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}]/u;
const ADDRESSES = /(?:https?:\/\/|www\.)\S+|\S*@\S+/gu;

// Right to left where it starts so, or mostly is: a name in Latin letters may come first, or be long.
function directed(tag, text) {
  const letters = (text.replace(ADDRESSES, "").match(/\p{L}/gu) ?? []).map((letter) => RIGHT_TO_LEFT.test(letter));
  const dir = letters[0] || 2 * letters.filter(Boolean).length > letters.length ? "rtl" : "ltr";
  return Object.assign(document.createElement(tag), {textContent: text, dir});
}

const paragraphs = (text) => (text ? text.split(/\r\n?|\n/).map((line) => directed("p", line)) : []);
const address = (question, place) => `${base}/image/${question.id}?place=${place}`;
const frames = () => [...$("item").querySelectorAll(".frame:not([hidden])")];
const isEnlarged = () => $("item").classList.contains("enlarged");
const picturesAreUp = () => frames().every(({firstElementChild: image}) => image.complete && image.naturalWidth);

function fitPictures() {
  for (const frame of frames()) {
    const image = frame.firstElementChild;
    if (!image.naturalWidth) continue;
    const scales = [frame.clientWidth / image.naturalWidth, frame.clientHeight / image.naturalHeight];
    const scale = isEnlarged() ? Math.max(...scales, 2 * Math.min(...scales)) : Math.min(...scales);
    image.style.width = `${Math.floor(scale * image.naturalWidth)}px`;
    image.classList.toggle("coarse", scale > 3);
  }
}

function showPart(section, part, source, loaded) {
  const frame = section.querySelector(".frame");
  const image = frame.firstElementChild;
  section.querySelector(".text").replaceChildren(...paragraphs(part?.text));
  frame.hidden = !part?.image;
  image.removeAttribute("src");  // Or the last picture would stay up under the new question.
  if (!part?.image) return;
  image.onclick = () => $("zoom").click();
  image.onload = () => {
    if (picturesAreUp() && $("notice").textContent.startsWith("This picture")) say("");
    fitPictures();
    loaded();
  };
  image.onerror = () => {
    const failed = image.src;
    say("This picture can't be shown yet. The page keeps trying, or you can skip it.");
    setTimeout(() => { if (image.isConnected && image.src === failed) image.src = `${source}&at=${Date.now()}`; }, IDLE);
  };
  image.src = source;
}

function showItem(question, loaded) {
  $("item").hidden = !question;
  showPart($("item"), question, question && address(question, 0), loaded);
  $("sides").replaceChildren(...(question?.sides ?? []).map((side, place) => {
    const section = $("side").content.firstElementChild.cloneNode(true);
    section.querySelector("h2").textContent = "AB"[place];
    section.querySelector(".nothing").hidden = Boolean(side.text || side.image);
    showPart(section, side, address(question, place + 1), loaded);
    return section;
  }));
  $("item").scrollTop = $("text").scrollTop = 0;
}

// Keep a sign up while part of a box is out of sight below. The result brings it up to date.
function signOfMore(box, sign) {
  const update = () => {
    sign.hidden = box.scrollHeight <= box.clientHeight + 2;
    sign.style.visibility = box.scrollTop + box.clientHeight < box.scrollHeight - 2 ? "visible" : "hidden";
  };
  box.onscroll = update;
  new ResizeObserver(() => requestAnimationFrame(update)).observe(box);
  return update;
}

new ResizeObserver(fitPictures).observe($("item"));
