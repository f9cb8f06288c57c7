const $ = (id) => document.getElementById(id);
const base = location.pathname;
const rows = new Map();
const REFRESH = 2000;
const DOUBLE = 500;
const AWAY = "The server can't be reached.";
const number = (value) => value.toLocaleString("en", {maximumSignificantDigits: 7});
const percent = (share) => `${Math.round(100 * share)}%`;

function say(text) {
  $("notice").textContent = text;
  $("dismiss").hidden = !text;
}

// Setting the same text again would make a screen reader repeat it.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

async function request(route, body) {
  const options = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  try {
    const reply = await fetch(`${base}/${route}`, options);
    if (body || $("notice").textContent === AWAY) say("");
    if (reply.ok) return reply;
    say(reply.status === 500 ? "That failed. The server's log says why." : (await reply.json()).detail);
  } catch {
    say(AWAY);
  }
}

const call = async (route, body) => (await request(route, body))?.json();

// A button rests until its action shows, and through the second half of a double click.
async function once(button, action) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = true;
  await Promise.all([action().then(refresh), new Promise((resolve) => setTimeout(resolve, DOUBLE))]);
  button.ariaDisabled = null;
}

// Rows are changed in place, so that a refresh takes nobody's focus or selection.
function showLabeler(labeler, url) {
  const name = labeler.name;
  if (!rows.has(name)) rows.set(name, $("labelers").appendChild($("labeler").content.firstElementChild.cloneNode(true)));
  const part = (kind) => rows.get(name).querySelector(`.${kind}`);
  const link = url ? `${url}/l/${labeler.token}` : new URL(`../l/${labeler.token}`, location).href;
  const record = [`${number(labeler.answers)} answered`];
  if (labeler.skips) record.push(`${number(labeler.skips)} skipped`);
  if (labeler.seconds !== null) record.push(`${labeler.seconds.toFixed(1)} s each`);
  if (labeler.accuracy) record.push(`${percent(labeler.accuracy)} right (${percent(labeler.accuracy_low)} to ${percent(labeler.accuracy_high)})`);
  write(part("name"), name);
  write(part("record"), record.join(", "));
  write(part("flag"), [labeler.paused && "paused", labeler.flag].filter(Boolean).join(", "));
  write(part("pause"), labeler.paused ? "Resume" : "Pause");
  if (part("link").value !== link) part("link").value = link;
  part("link").ariaLabel = `The link for ${name}`;
  part("link").onfocus = () => part("link").select();
  part("pause").ariaLabel = `${part("pause").textContent} ${name}`;
  part("pause").onclick = () => once(part("pause"), () => call("pause", {name, paused: !labeler.paused}));
  part("replace").ariaLabel = `New link: ${name}`;
  part("replace").onclick = async () => {
    if (!confirm(`The present link of ${name} will stop working. Go on?`)) return;
    if (await call("new-link", {name})) say(`The old link of ${name} no longer works. Send them the new one.`);
    refresh();
  };
}

function showBoard(systems, total) {
  const body = $("board").querySelector("tbody");
  $("board").hidden = !systems.length;
  while (body.rows.length > systems.length) body.deleteRow(-1);
  systems.forEach((own, place) => {
    const row = body.rows[place] ?? body.insertRow();
    const cells = [own.rank, own.system, own.score.toFixed(2), `${own.low.toFixed(2)} to ${own.high.toFixed(2)}`];
    cells.forEach((text, column) => write(row.cells[column] ?? row.insertCell(), `${text}`));
  });
  const more = total > systems.length ? ` These are the first ${systems.length} of ${number(total)} systems. The download has them all.` : "";
  write($("board-note"), `A system that is 0.4 ahead wins 60% of the comparisons.${more}`);
}

async function refresh() {
  const status = await call("status");
  if (!status) return;
  write($("answers-given"), number(status.answers));
  write($("answers-note"), status.withdrawn ? `answers, and ${number(status.withdrawn)} on withdrawn items` : "answers");
  write($("spent"), number(status.spent));
  write($("budget"), status.budget === null ? "spent" : `spent of ${number(status.budget)}`);
  $("errors").parentElement.hidden = !status.items;
  if (status.items) {
    write($("errors"), number(Math.round(status.expected_errors)));
    write($("items"), `of ${number(status.items)} labels expected to be wrong`);
  }
  $("unasked").parentElement.hidden = !status.unasked;
  write($("unasked"), number(status.unasked ?? 0));
  showBoard(status.leaderboard ?? [], status.systems);
  const behind = status.votes !== status.answers ? ` These estimates rest on ${number(status.votes ?? 0)} answers.` : "";
  write($("verdict"), status.votes ? status.verdict + behind : "");
  if ($("known")) write($("known"), status.known);
  write($("advice"), status.reason);
  $("advice").classList.toggle("stop", status.stop);
  write($("failure"), status.failure);
  $("failure").hidden = !status.failure;
  for (const labeler of status.labelers) showLabeler(labeler, status.url);
}

// Fetching the file first lets the page show why there is none.
for (const link of document.querySelectorAll("[data-file]")) {
  const file = link.dataset.file;
  link.href = `${base}/${file}`;
  link.onclick = async (event) => {
    event.preventDefault();
    say("Preparing the file…");
    const reply = await request(file);
    if (!reply) return;
    const href = URL.createObjectURL(await reply.blob());
    Object.assign(document.createElement("a"), {href, download: file}).click();
    say("");
  };
}
$("invite").onsubmit = (event) => {
  event.preventDefault();
  once($("invite").querySelector("button"), async () => {
    const invited = await call("invite", {name: $("name").value});
    if (invited) $("name").value = "";
    if (invited && !invited.new) say(`${invited.name} is invited already, and their link is below. For another person, use another name.`);
  });
};
$("invite").querySelector("button").onclick = (event) => { if (event.detail > 1) event.preventDefault(); };
$("dismiss").onclick = () => say("");
$("own-link").onclick = async () => {
  const found = confirm("The present link to this page will stop working. Go on?") && await call("new-owner-link", {});
  if (found) location.replace(found.token);
};
refresh();
setInterval(() => document.hidden || refresh(), REFRESH);
