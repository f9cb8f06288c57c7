// One question at a time. Whatever the server sends goes into the page as text.
const DOUBLE = 450;  // Milliseconds, in which a second click or key is the same gesture.
const SIDES = [["A is better", "left", "a"], ["Tie", "tie", "t"], ["B is better", "right", "b"]];
const signs = [["answers", "more"], ["item", "more-item"], ["text", "more-text"]].map((ids) => signOfMore(...ids.map($)));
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
  $("hint").textContent = "";
  enable();
  setTimeout(enable, DOUBLE + 10);
}

// Nothing can be answered before it is seen, or by the second half of a double click or key.
function enable() {
  const isDouble = (time) => performance.now() < time + DOUBLE;
  const ready = shown && !isDouble(actedAt);
  const seen = picturesAreUp();
  for (const button of $("answers").children) button.disabled = !ready || !seen;
  $("skip").disabled = !ready;
  $("undo").disabled = !last || isDouble(undoneAt);
}

function tooSoon() {
  $("hint").textContent = "Not counted: the next question wasn't up yet.";
}

// A key that was meant for the last question mustn't answer this one.
function replaced() {
  actedAt = performance.now();
  setTimeout(enable, DOUBLE + 10);
  say($("notice").textContent || "The last question was dealt with in another tab, or taken back.");
}

function loaded() {
  shownAt = performance.now();
  signs.forEach((update) => update());
  enable();
}

function label(button, text, key, action) {
  button.replaceChildren(directed("bdi", text));
  button.onclick = () => {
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
  (isEnlarged() ? frames()[0] : $("item")).focus({preventScroll: true});
}

function zoom(enlarged) {
  $("item").classList.toggle("enlarged", enlarged);
  label($("zoom"), enlarged ? "Shrink" : "Enlarge", "z", () => zoom(!enlarged));
  fitPictures();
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

function show(state) {
  const [question, ...ahead] = state.questions;
  if (shown && shown.id !== question?.id) replaced();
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
    showItem(question, loaded);
    $("skip").hidden = !question;
    $("zoom").hidden = !frames().length;
    $("question").replaceChildren(...words);
    $("answers").classList.toggle("many", choices.length > 4);
    $("answers").classList.toggle("long", choices.some(([text]) => text.length > 12));
    $("answers").replaceChildren(...choices.map(
      ([text, value, key]) => label(document.createElement("button"), text, key, () => answer(value))));
    $("answers").scrollTop = 0;
    label($("skip"), "Skip", "s", () => answer(null));
    label($("undo"), "Undo", "u", undo);
    zoom(false);
    signs.forEach((update) => update());
    if (question) focusItem();
  }
  enable();
  for (const next of ahead) {
    [next, ...next.sides].forEach((part, place) => { if (part.image) new Image().src = address(next, place); });
  }
}

$("answers").onpointerdown = (event) => {
  const under = [...$("answers").children].find((button) => {
    const box = button.getBoundingClientRect();
    return box.left <= event.x && event.x <= box.right && box.top <= event.y && event.y <= box.bottom;
  });
  if (under?.disabled) tooSoon();
};
addEventListener("keydown", (event) => {
  // Under a layout without Latin letters, a key counts by its place on the keyboard.
  const place = /^[ -~]$/.test(event.key) ? "" : event.code.replace(/^(Key|Digit)/, "");
  const button = keys[event.key.toLowerCase()] ?? keys[place.toLowerCase()];
  if (!button || button.hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (button.disabled && button.parentElement === $("answers")) tooSoon();
  button.click();
});
work();
