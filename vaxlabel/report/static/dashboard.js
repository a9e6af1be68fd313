// Keeps the status and the views up to date, and sends the post that someone tries.

const POLL_MS = 1000;
const LEAST_REST_MS = 3000;
const [main, filters, trial, answer, problem, pause] = ["main", "#filters", "#try", "#answer", "#problem", "#pause"].map(
  (selector) => document.querySelector(selector),
);
let received = 0;
let shown = {};
let restUntil = 0;
let viewProblem = "";

const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
const chosen = () => String(new URLSearchParams([...new FormData(filters)].filter(([, value]) => value)));

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The dashboard's server does not answer.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server answered ${response.status}.`);
}

async function showStatus() {
  const status = await ask("status").catch((error) => ({ received, problems: [error.message] }));
  received = status.received;
  for (const figure of document.querySelectorAll("[data-status]")) {
    figure.textContent = status[figure.dataset.status]?.toLocaleString("en") ?? "–";
  }
  const text = [...new Set([...status.problems, viewProblem])].filter(Boolean).join("\n");
  if (problem.textContent !== text) problem.textContent = text;
}

function offer(choices) {
  for (const [name, values] of Object.entries(choices)) {
    const list = filters.elements[name];
    const offered = new Set([...list.options].map((option) => option.value));
    list.append(...values.filter((value) => !offered.has(value)).map((value) => new Option(value, value)));
  }
}

// Drawn out of sight first, so that the page neither flickers nor loses the reader's place.
async function replaceView(html) {
  const old = main.firstElementChild;
  const fresh = Object.assign(document.createElement("div"), { className: "unready", innerHTML: html });
  const keepOpen = () => {
    const open = new Set([...old.querySelectorAll("details[open] > summary")].map((each) => each.textContent));
    for (const each of fresh.querySelectorAll("summary")) each.parentElement.open = open.has(each.textContent);
  };
  keepOpen();
  main.append(fresh);
  await drawCharts(fresh);
  keepOpen();
  const place = scrollY;
  forgetCharts(old);
  fresh.className = "";
  old.remove();
  scrollTo(scrollX, place);
}

async function showView() {
  const query = chosen();
  const hasNews = received !== shown.received && !pause.checked && !document.hidden;
  if (query === shown.query && !(hasNews && performance.now() > restUntil)) return;
  main.ariaBusy = String(query !== shown.query);
  const start = performance.now();
  try {
    const view = await ask(`view?${query}`);
    offer(view.choices);
    await replaceView(view.html);
    shown = { query, received: view.received };
    viewProblem = "";
  } catch (error) {
    shown = { query };
    viewProblem = error.message;
  }
  main.ariaBusy = "false";
  // The longer a view takes, the rarer it is, which leaves most of the machine to the labelling.
  restUntil = performance.now() + Math.max(LEAST_REST_MS, 4 * (performance.now() - start));
}

function describe({ lang, stance, concerns, emotions, models }) {
  const strongest = Object.entries(emotions?.reader ?? {}).sort((one, other) => other[1] - one[1]);
  const uncovered = "not covered by a model";
  return [
    `Language: ${lang}`,
    `Stance: ${stance === "anti" ? "hesitant" : (stance ?? uncovered)}`,
    `Concerns: ${concerns ? concerns.join(", ") || "no concern" : uncovered}`,
    `Reader's emotions, out of 3: ${strongest.map(([name, score]) => `${name} ${score.toFixed(1)}`).join(", ") || uncovered}`,
    `Models: ${Object.values(models).filter(Boolean).join(", ") || "none"}`,
  ].join("\n");
}

trial.addEventListener("submit", async (event) => {
  event.preventDefault();
  answer.textContent = "Labelling…";
  const body = JSON.stringify({ text: trial.elements.text.value });
  const asked = ask("try", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  answer.textContent = await asked.then(describe, (error) => `Not labelled: ${error.message}`);
});
filters.addEventListener("submit", (event) => event.preventDefault());

async function repeat(task, pauseMs) {
  for (;;) {
    await task();
    await sleep(pauseMs);
  }
}
repeat(showStatus, POLL_MS);
repeat(showView, POLL_MS / 3);
