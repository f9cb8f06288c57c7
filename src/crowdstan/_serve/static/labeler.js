// One question at a time. Whatever the server sends goes into the page as text.
const $ = (id) => document.getElementById(id);
const base = location.pathname;
const SLOW = 2500;  // Milliseconds, until the page says that it is waiting,
const PATIENCE = 8000;  // until it sends the request again,
const IDLE = 3000;  // between looks for new work,
const DOUBLE_CLICK = 450;  // and in which a second click is the same gesture.
let state = {questions: []};
let shown = null;
let shownAt = 0;
let busy = false;
let clickedAt = -Infinity;
let keys = {};
let looking;

const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
const say = (text) => { $("notice").textContent = text; };

// An answer counts once however often it is sent, so trying again is safe.
async function call(route, body) {
  const options = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  for (let wait = 500; ; wait = Math.min(2 * wait, IDLE)) {
    const slow = setTimeout(say, SLOW, "Waiting for the server. Keep this page open, and it will go on.");
    try {
      const reply = await fetch(`${base}/${route}`, {...options, signal: AbortSignal.timeout(PATIENCE)});
      const found = await reply.json();
      if (reply.status < 500 && reply.status !== 403) return {ok: reply.ok, body: found};
      say(found.detail);
    } catch {
      say("The server can't be reached. Keep this page open, and it will go on.");
    } finally {
      clearTimeout(slow);
    }
    await sleep(wait);
  }
}

async function act(route, body) {
  if (busy) return;
  busy = true;
  clearTimeout(looking);
  let reply = await call(route, body);
  const refusal = reply.ok ? "" : reply.body.detail;
  if (!reply.ok) reply = await call("questions");
  while (reply.ok && !reply.body.questions.length && !reply.body.done) reply = await call("questions");
  state = reply.ok ? reply.body : {...state, questions: [], last: null, refused: reply.body.detail};
  say(reply.ok ? refusal : "");
  show();
  busy = false;
  if (reply.ok && !shown) looking = setTimeout(act, IDLE, "questions");
}

function answer(value) {
  if (shown) act("answer", {question: shown.id, answer: value, seconds: (performance.now() - shownAt) / 1000});
}

// Nothing can be answered before it is seen, or by the second half of a double click.
function enable() {
  const wait = clickedAt + DOUBLE_CLICK - performance.now();
  const seen = !shown?.image || ($("image").complete && $("image").naturalWidth > 0);
  for (const button of $("answers").children) button.disabled = wait > 0 || !seen;
  $("skip").disabled = wait > 0;
  $("undo").disabled = wait > 0 || !state.last;
  if (wait > 0) setTimeout(enable, wait);
}

function label(button, text, key, action) {
  button.replaceChildren(text);
  button.onclick = (event) => {
    if (event.detail > 1 && button !== $("zoom")) return;
    if (event.detail && button !== $("zoom")) clickedAt = performance.now();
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

function paragraph(line) {
  return Object.assign(document.createElement("p"), {textContent: line, dir: "auto"});
}

function show() {
  const [question, ...ahead] = state.questions;
  const address = (asked) => `${base}/image/${asked.id}`;
  shown = question;
  shownAt = performance.now();
  keys = {};
  $("progress").textContent = state.quota ? `${state.answered} of ${state.quota}` : `${state.answered ?? 0} answered`;
  Object.assign($("bar"), {hidden: !state.quota, max: state.quota || 1, value: state.answered || 0});
  $("item").hidden = $("skip").hidden = !question;
  $("frame").hidden = $("zoom").hidden = !question?.image;
  $("image").removeAttribute("src");  // Or the last image would stay up under the new question.
  let choices = [];
  if (question) {
    const full = question.asked === null;
    const shortcuts = classKeys(state.classes);
    choices = full ? state.classes.map((name, n) => [name, name, shortcuts[n]]) : [["Yes", "yes", "y"], ["No", "no", "n"]];
    $("question").textContent = full ? "Which class is it?" : `Is it “${question.asked}”?`;
    $("text").replaceChildren(...(question.text ? question.text.split(/\r?\n/).map(paragraph) : []));
    if (question.image) $("image").src = address(question);
    for (const next of ahead) if (next.image) new Image().src = address(next);
  } else {
    const more = state.quota && state.answered >= state.quota ? "" : " If more work comes, this page will show it.";
    $("question").textContent = state.refused ?? `That's all for now. Thank you!${more}`;
  }
  $("answers").classList.toggle("many", choices.length > 4);
  $("answers").classList.toggle("long", choices.some(([text]) => text.length > 12));
  $("answers").replaceChildren(...choices.map(
    ([text, value, key]) => label(document.createElement("button"), text, key, () => answer(value))));
  label($("skip"), "Skip", "s", () => answer(null));
  label($("undo"), "Undo", "u", () => act("undo", {question: state.last}));
  zoom(false);
  enable();
  $("item").scrollTop = 0;
  if (question) focusItem();
}

$("frame").tabIndex = -1;
$("image").onclick = () => $("zoom").click();
$("image").onerror = () => say("This picture can't be shown. Reload the page, or skip it.");
$("image").onload = () => {
  shownAt = performance.now();
  zoom(false);
  enable();
};
new ResizeObserver(() => zoom($("frame").classList.contains("enlarged"))).observe($("item"));
addEventListener("keydown", (event) => {
  const button = keys[event.key.toLowerCase()];
  if (button && !button.hidden && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) button.click();
});

// The instructions are open until they have been closed once, or have changed.
if ($("instructions")) {
  const text = $("instructions").textContent;
  try {
    $("instructions").open = true;
    $("instructions").open = localStorage.closed !== text;
    $("instructions").ontoggle = () => { localStorage.closed = $("instructions").open ? "" : text; };
  } catch {}  // Storage may be turned off.
}
act("questions");
