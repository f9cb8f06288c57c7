// One question at a time. Whatever the server sends goes into the page as text.
const $ = (id) => document.getElementById(id);
const DOUBLE = 450;  // Milliseconds, in which a second click or key is the same gesture.
const SIDES = [["A is better", "left", "a"], ["Tie", "tie", "t"], ["B is better", "right", "b"]];
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}]/gu;
let shown = null;  // The question that can be answered.
let last = null;  // The one that can be undone.
let drawn = "";
let shownAt = 0;
let actedAt = -Infinity;
let undoneAt = -Infinity;
let keys = {};

function answer(value) {
  enqueue("answer", {question: shown.id, answer: value, seconds: (performance.now() - shownAt) / 1000});
  last = shown.id;
  acted();
}

function undo() {
  enqueue("undo", {question: last});
  last = null;
  undoneAt = performance.now();
  acted();
}

function acted() {
  actedAt = performance.now();
  shown = null;
  drawn = "";
  enable();
  setTimeout(enable, DOUBLE + 10);
}

// Nothing can be answered before it is seen, or by the second half of a double click or key.
function enable() {
  const isDouble = (time) => performance.now() < time + DOUBLE;
  const ready = shown && !isDouble(actedAt);
  const seen = [...$("item").querySelectorAll("img[src]")].every((image) => image.complete && image.naturalWidth);
  for (const button of $("answers").children) button.disabled = !ready || !seen;
  $("skip").disabled = !ready;
  $("undo").disabled = !last || isDouble(undoneAt);
}

// By most of its letters, since a text may start with a name in another script.
function directed(tag, text) {
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  const dir = 2 * count(RIGHT_TO_LEFT) > count(/\p{L}/gu) ? "rtl" : "ltr";
  return Object.assign(document.createElement(tag), {textContent: text, dir});
}

const paragraphs = (text) => (text ? text.split(/\r?\n/).map((line) => directed("p", line)) : []);

function label(button, text, key, action) {
  button.replaceChildren(directed("bdi", text));
  button.onclick = (event) => {
    if (event.detail > 1 && button !== $("zoom")) return;
    action();
    // Space and the arrows must scroll the item, and not press this button again.
    button.blur();
    focusItem();
  };
  button.ariaKeyShortcuts = null;
  if (key && (keys[key] ?? button) === button) {
    const hint = button.appendChild(document.createElement("kbd"));
    hint.textContent = key.toUpperCase();
    hint.ariaHidden = true;
    button.ariaKeyShortcuts = key;
    keys[key] = button;
  }
  return button;
}

// A class of one character is its own key, and no other class gets a key that looks like a class.
function classKeys(classes) {
  const own = classes.map((name) => name.length === 1 && name.toLowerCase());
  const digits = classes.some((name) => /^\W?\d/.test(name)) ? "" : "1234567890";
  const letters = own.some((key) => /^\p{L}$/u.test(key)) ? "" : "abcdefghijklmopqrtvwx";
  const spare = [...digits + letters];
  return own.map((key) => key || spare.shift());
}

function focusItem() {
  ($("frame").classList.contains("enlarged") ? $("frame") : $("item")).focus({preventScroll: true});
}

function zoom(enlarged) {
  const image = $("image");
  const frame = $("frame");
  frame.classList.toggle("enlarged", enlarged);
  label($("zoom"), enlarged ? "Shrink" : "Enlarge", "z", () => zoom(!enlarged));
  if (!image.naturalWidth) return;
  const scales = [frame.clientWidth / image.naturalWidth, frame.clientHeight / image.naturalHeight];
  const scale = enlarged ? Math.max(...scales, 2 * Math.min(...scales)) : Math.min(...scales);
  image.style.width = `${Math.floor(scale * image.naturalWidth)}px`;
  image.classList.toggle("coarse", scale > 3);
}

function picture(image, address) {
  image.onload = () => {
    shownAt = performance.now();
    if ($("notice").textContent.startsWith("This picture")) say("");
    zoom(false);
    enable();
  };
  image.onerror = () => {
    const failed = image.src;
    say("This picture can't be shown yet. The page keeps trying, or you can skip it.");
    setTimeout(() => { if (image.isConnected && image.src === failed) image.src = `${address}&at=${Date.now()}`; }, IDLE);
  };
  image.src = address;
}

const address = (question, place) => `${base}/image/${question.id}?place=${place}`;

function showItem(question) {
  $("item").hidden = $("skip").hidden = !question;
  $("frame").hidden = $("zoom").hidden = !question?.image;
  $("image").removeAttribute("src");  // Or the last image would stay up under the new question.
  $("text").replaceChildren(...paragraphs(question?.text));
  if (question?.image) picture($("image"), address(question, 0));
  $("sides").replaceChildren(...(question?.sides ?? []).map((side, place) => {
    const section = $("side").content.firstElementChild.cloneNode(true);
    section.querySelector("h2").textContent = "AB"[place];
    section.querySelector(".text").append(...paragraphs(side.text));
    const image = section.querySelector("img");
    if (side.image) picture(image, address(question, place + 1)); else image.remove();
    return section;
  }));
  $("item").scrollTop = 0;
}

// The words of the question, and each choice's text, value and key.
function wording(question, state) {
  if (!question) {
    const more = state.quota && state.answered >= state.quota ? "" : " If more work comes, this page will show it.";
    return [[state.refused ?? `That's all for now. Thank you!${more}`], []];
  }
  if (question.sides.length) return [["Which is better?"], SIDES];
  if (question.asked !== null) return [["Is it “", directed("bdi", question.asked), "”?"], [["Yes", "yes", "y"], ["No", "no", "n"]]];
  const shortcuts = classKeys(state.classes);
  return [["Which class is it?"], state.classes.map((name, n) => [name, name, shortcuts[n]])];
}

// They are open until they have been closed once, or have changed.
function showInstructions(text) {
  const box = $("instructions");
  if (box.dataset.text === text) return;
  box.dataset.text = text;
  box.hidden = !text;
  box.querySelector(".text").replaceChildren(...paragraphs(text));
  box.open = recall("closed") !== text;
  box.ontoggle = () => remember("closed", box.open ? "" : text);
}

function showMore() {
  const list = $("answers");
  $("more").style.visibility = list.scrollTop + list.clientHeight < list.scrollHeight - 2 ? "visible" : "hidden";
  $("more").hidden = list.scrollHeight <= list.clientHeight + 2;
}

function show(state) {
  const [question, ...ahead] = state.questions;
  shown = question;
  last = state.last;
  $("progress").textContent = state.quota ? `${state.answered} of ${state.quota}` : `${state.answered ?? 0} answered`;
  Object.assign($("bar"), {hidden: !state.quota, max: state.quota || 1, value: state.answered || 0});
  showInstructions(state.instructions ?? "");
  // A refresh mustn't take a reader's place in the text.
  const [words, choices] = wording(question, state);
  const content = JSON.stringify([question ?? words, choices]);
  if (content !== drawn) {
    drawn = content;
    shownAt = performance.now();
    keys = {};
    document.body.classList.toggle("comparing", choices === SIDES);
    showItem(question);
    $("question").replaceChildren(...words);
    $("answers").classList.toggle("many", choices.length > 4);
    $("answers").classList.toggle("long", choices.some(([text]) => text.length > 12));
    $("answers").replaceChildren(...choices.map(
      ([text, value, key]) => label(document.createElement("button"), text, key, () => answer(value))));
    $("answers").scrollTop = 0;
    label($("skip"), "Skip", "s", () => answer(null));
    label($("undo"), "Undo", "u", undo);
    zoom(false);
    showMore();
    if (question) focusItem();
  }
  enable();
  for (const next of ahead) {
    [next, ...next.sides].forEach((part, place) => { if (part.image) new Image().src = address(next, place); });
  }
}

$("frame").tabIndex = -1;
$("image").onclick = () => $("zoom").click();
$("answers").onscroll = showMore;
new ResizeObserver(showMore).observe($("panel"));
new ResizeObserver(() => zoom($("frame").classList.contains("enlarged"))).observe($("item"));
addEventListener("keydown", (event) => {
  // Under a layout without Latin letters, a key counts by its place on the keyboard.
  const place = /^[ -~]$/.test(event.key) ? "" : event.code.replace(/^(Key|Digit)/, "");
  const button = keys[event.key.toLowerCase()] ?? keys[place.toLowerCase()];
  if (button && !button.hidden && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) button.click();
});
work();
