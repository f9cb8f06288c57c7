// One question at a time. Whatever the server sends goes into the page as text.
const $ = (id) => document.getElementById(id);
const base = location.pathname, CLASS_KEYS = "1234567890abcdefghijklmopqrtvwxz";
let state = {questions: []}, shown = null, shownAt = 0, busy = false, keys = {};

async function call(route, body) {
  const options = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  for (let wait = 500; ; wait = Math.min(2 * wait, 8000)) {
    try {  // An answer counts once however often it is sent, so trying again is safe.
      const reply = await fetch(`${base}/${route}`, options);
      if (reply.status < 500) return {ok: reply.ok, body: await reply.json()};
    } catch {}
    $("notice").textContent = "The server can't be reached. Keep this page open, and it will go on.";
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

async function act(route, body) {
  if (busy) return;
  busy = true;
  let reply = await call(route, body);
  $("notice").textContent = reply.ok ? "" : reply.body.detail;
  if (!reply.ok) reply = await call("questions");
  while (reply.ok && !reply.body.questions.length && !reply.body.done) reply = await call("questions");
  state = reply.ok ? reply.body : {...state, questions: [], last: null, refused: reply.body.detail};
  show();
  busy = false;
}

function answer(value) {
  if (shown) act("answer", {question: shown.id, answer: value, seconds: (performance.now() - shownAt) / 1000});
}

function button(text, value, key) {
  const element = document.createElement("button");
  element.append(text);
  element.onclick = () => answer(value);
  if (key) {
    const hint = element.appendChild(document.createElement("kbd"));
    hint.textContent = key.toUpperCase();
    hint.ariaHidden = true;
    element.ariaKeyShortcuts = key;
    keys[key] = element;
  }
  return element;
}

function show() {
  const [question, ...ahead] = state.questions, address = (q) => `${base}/image/${q.id}`;
  shown = question;
  shownAt = performance.now();
  keys = {s: $("skip"), u: $("undo")};
  $("progress").textContent = state.quota ? `${state.answered} of ${state.quota}` : `${state.answered ?? 0} answered`;
  Object.assign($("bar"), {hidden: !state.quota, max: state.quota || 1, value: state.answered || 0});
  $("undo").disabled = !state.last;
  $("item").hidden = $("skip").hidden = !question;
  const hadFocus = $("answers").contains(document.activeElement);
  if (!question) {
    $("question").textContent = state.refused ?? "That's all for now. Thank you!";
    $("answers").replaceChildren();
  } else {
    $("text").textContent = question.text;
    $("image").hidden = !question.image;
    $("image").removeAttribute("src");  // Or the last image would stay up under the new question.
    if (question.image) $("image").src = address(question);
    $("item").scrollTop = 0;
    $("question").textContent = question.asked === null ? "Which class is it?" : `Is it “${question.asked}”?`;
    $("answers").replaceChildren(...(question.asked === null
      ? state.classes.map((name, n) => button(name, name, CLASS_KEYS[n]))
      : [button("Yes", "yes", "y"), button("No", "no", "n")]));
    for (const next of ahead) if (next.image) new Image().src = address(next);
  }
  if (hadFocus) $("question").focus({preventScroll: true});
}

$("image").onload = () => { shownAt = performance.now(); };
$("skip").onclick = () => answer(null);
$("undo").onclick = () => act("undo", {question: state.last});
addEventListener("keydown", (event) => {
  if (!event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key.toLowerCase()]?.click();
});
act("questions");
