const $ = (id) => document.getElementById(id);
const base = location.pathname, rows = new Map(), REFRESH = 2000;
const number = (value) => value.toLocaleString("en", {maximumFractionDigits: 1});
const percent = (share) => `${Math.round(100 * share)}%`;

async function call(route, body) {
  const options = body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  try {
    const reply = await fetch(`${base}/${route}`, options), found = await reply.json();
    if (body || !reply.ok || $("notice").dataset.away) $("notice").textContent = reply.ok ? "" : found.detail;
    delete $("notice").dataset.away;
    return reply.ok && found;
  } catch {
    $("notice").dataset.away = $("notice").textContent = "The server can't be reached.";
  }
}

// Rows are changed in place, so that a refresh takes nobody's focus or selection.
function showLabeler(labeler) {
  if (!rows.has(labeler.name)) {
    const row = $("labelers").appendChild($("labeler").content.firstElementChild.cloneNode(true));
    const link = row.querySelector(".link");
    row.querySelector(".name").textContent = labeler.name;
    link.value = new URL(`../l/${labeler.token}`, location);
    link.ariaLabel = `The link for ${labeler.name}`;
    link.onfocus = () => link.select();
    rows.set(labeler.name, row);
  }
  const row = rows.get(labeler.name), pause = row.querySelector(".pause");
  const record = [`${number(labeler.answers)} answered`];
  if (labeler.seconds !== null) record.push(`${number(labeler.seconds)} s each`);
  if (labeler.accuracy) record.push(`${percent(labeler.accuracy)} right (${percent(labeler.accuracy_low)} to ${percent(labeler.accuracy_high)})`);
  row.querySelector(".record").textContent = record.join(", ");
  row.querySelector(".flag").textContent = [labeler.paused && "paused", labeler.flag].filter(Boolean).join(", ");
  pause.textContent = labeler.paused ? "Resume" : "Pause";
  pause.ariaLabel = `${pause.textContent} ${labeler.name}`;
  pause.onclick = () => call("pause", {name: labeler.name, paused: !labeler.paused}).then(refresh);
}

async function refresh() {
  const status = await call("status");
  if (!status) return;
  $("answers-given").textContent = number(status.answers);
  $("spent").textContent = number(status.spent);
  $("budget").textContent = status.budget === null ? "spent" : `spent of ${number(status.budget)}`;
  if (status.votes) {
    $("errors").textContent = number(Math.round(status.expected_errors));
    $("items").textContent = `of ${number(status.items)} labels expected to be wrong`;
    const advice = `${status.stop ? "Consider stopping." : "Keep going."} ${status.reason} ${status.verdict}`;
    if ($("advice").textContent !== advice) $("advice").textContent = advice;
    $("advice").classList.toggle("stop", status.stop);
  }
  status.labelers.forEach(showLabeler);
}

$("votes").href = `${base}/votes.csv`;
$("report").href = `${base}/report.html`;
$("invite").onsubmit = async (event) => {
  event.preventDefault();
  if (await call("invite", {name: $("name").value})) $("name").value = "";
  refresh();
};
refresh();
setInterval(() => document.hidden || refresh(), REFRESH);
