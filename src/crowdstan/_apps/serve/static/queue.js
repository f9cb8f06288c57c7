// All that a person does goes through one queue, in order. It outlives a reload or an outage.
const base = location.pathname;
const SLOW = 2500;  // Milliseconds, until the page says that it is waiting,
const PATIENCE = 8000;  // until it sends the request again,
const IDLE = 3000;  // and between looks for new work.
const pending = kept();
let busy = false;
let looking;

const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
const say = (text) => { document.getElementById("notice").textContent = text; };

// Storage may be turned off.
function recall(name) {
  try { return JSON.parse(localStorage[name]); } catch { return null; }
}

function remember(name, value) {
  try { value === null ? localStorage.removeItem(name) : localStorage[name] = JSON.stringify(value); } catch {}
}

// Each action has an entry of its own, so that no tab overwrites another's.
function kept() {
  let names = [];
  try { names = Object.keys(localStorage).filter((name) => name.split(" ")[0] === base).sort(); } catch {}
  return names.flatMap((name) => [recall(name) ?? []].flat().map((action) => ({...action, name})));
}

// An answer counts once however often it is sent, so trying again is safe.
async function call(route, body) {
  const options = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  for (let wait = 500; ; wait = Math.min(2 * wait, IDLE)) {
    const slow = setTimeout(say, SLOW, "Waiting for the server. Keep this page open, and it will go on.");
    let reply;
    let found = {};
    try {
      reply = await fetch(`${base}/${route}`, {...options, signal: AbortSignal.timeout(PATIENCE)});
      found = await reply.json() ?? {};
    } catch {}
    clearTimeout(slow);
    if (found.questions || (found.refused && reply.status < 500 && reply.status !== 403)) return {ok: reply.ok, body: found};
    const next = pending.length ? "What you did last is kept here, and is sent when it is back." : "This page will go on when it is back.";
    say(found.refused ? found.detail : `The server can't be reached. ${next}`);
    await sleep(wait);
  }
}

function enqueue(route, body) {
  const name = `${base} ${Date.now()} ${pending.length} ${Math.random()}`;
  pending.push({route, body, name});
  remember(name, {route, body});
  work();
}

// Send what is pending, and then show the server's state. With nothing pending, this refreshes.
async function work() {
  if (busy) return;
  busy = true;
  clearTimeout(looking);
  let reply;
  let refusal = "";
  const isReady = () => reply?.ok && (reply.body.questions.length || reply.body.done);
  while (pending.length || !isReady()) {
    const action = pending[0];
    reply = await call(action?.route ?? `questions${shown ? `?reading=${shown.id}` : ""}`, action?.body);
    if (!reply.ok) refusal = reply.body.detail;
    if (action) remember(pending.shift().name, null);
    else if (!reply.ok) break;
  }
  busy = false;
  say(reply.ok ? refusal : "");
  show(reply.ok ? reply.body : {questions: [], refused: refusal});
  if (reply.ok && reply.body.done) looking = setTimeout(work, IDLE);
}

// Another tab may have been at work meanwhile.
addEventListener("focus", work);
document.addEventListener("visibilitychange", () => document.hidden || work());
