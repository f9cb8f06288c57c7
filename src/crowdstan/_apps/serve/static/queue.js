// All that a person does goes through one queue, in order. It outlives a reload or an outage.
const base = location.pathname;
const SLOW = 2500;  // Milliseconds, until the page says that it is waiting,
const PATIENCE = 8000;  // until it sends the request again,
const IDLE = 3000;  // and between looks for new work.
const pending = recall(base) ?? [];
let busy = false;
let looking;

const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
const say = (text) => { document.getElementById("notice").textContent = text; };

// Storage may be turned off.
function recall(name) {
  try { return JSON.parse(localStorage[name]); } catch { return null; }
}

function remember(name, value) {
  try { localStorage[name] = JSON.stringify(value); } catch {}
}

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
      say("The server can't be reached. Your last answer is kept here, and is sent when it is back.");
    } finally {
      clearTimeout(slow);
    }
    await sleep(wait);
  }
}

function enqueue(route, body) {
  pending.push({route, body});
  remember(base, pending);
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
    reply = await call(action?.route ?? "questions", action?.body);
    if (!reply.ok) refusal = reply.body.detail;
    if (action) {
      pending.shift();
      remember(base, pending);
    } else if (!reply.ok) break;
  }
  busy = false;
  say(reply.ok ? refusal : "");
  show(reply.ok ? reply.body : {questions: [], refused: refusal});
  if (reply.ok && reply.body.done) looking = setTimeout(work, IDLE);
}

// Another tab may have been at work meanwhile.
addEventListener("focus", work);
document.addEventListener("visibilitychange", () => document.hidden || work());
