// The daemon renders every view. This signs in, keeps the view current, and sends the person's answers.

import { morph } from "/morph.js";

const RECONNECT_MS = 3000;
const CLOCK_MS = 15000;
const SETTLE_MS = 600;
const $ = (selector) => document.querySelector(selector);
const notes = new Map();
const movedAt = new WeakMap();
let following = new AbortController();
let latestRefresh = 0;
let unlockCode = null;

class Refusal extends Error {}

async function api(path, { body, signal } = {}) {
  const headers = { authorization: `Bearer ${localStorage.session}` };
  const response = await fetch(`/api/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  const { message } = await response.json();
  throw Object.assign(new Refusal(message), { isSignedOut: response.status === 401 });
}

async function fragment(path) {
  const template = document.createElement("template");
  template.innerHTML = await (await api(path)).text();
  showTimes(template.content);
  return template.content;
}

async function refresh() {
  const number = ++latestRefresh;
  const query = new URLSearchParams(location.search);
  query.set("typing", document.activeElement.closest(".answers")?.dataset.task ?? "");
  const fresh = await fragment(`view?${query}`);
  if (number !== latestRefresh) return;
  const forms = () => [...document.querySelectorAll("form.answers")];
  const placeOf = (form) => `${form.offsetLeft} ${form.offsetTop} ${form.dataset.seen}`;
  const places = new Map(forms().map((form) => [form, placeOf(form)]));
  const focused = document.activeElement;
  morph($("#view"), fresh);
  focused.focus({ preventScroll: true });
  for (const form of forms()) {
    if (places.size && places.get(form) !== placeOf(form)) movedAt.set(form, Date.now());
    if (!places.has(form)) form.elements.note.value = notes.get(form.dataset.task) ?? "";
  }
  document.title = $("#view main").dataset.title;
  for (const slot of document.querySelectorAll("[data-load]")) load(slot);
}

async function load(slot) {
  const path = slot.dataset.load;
  delete slot.dataset.load;
  slot.replaceChildren(await fragment(path).catch((error) => `This could not be loaded: ${error.message}`));
}

// A browser opens only six connections to a host, so a hidden tab gives its stream up.
async function follow(whySignedOut) {
  following.abort();
  const { signal } = (following = new AbortController());
  while (!document.hidden && !signal.aborted) {
    try {
      const changes = (await api(`changes${location.search}`, { signal })).body.getReader();
      while (!(await changes.read()).done) {
        await refresh();
        show("view");
      }
    } catch (error) {
      if (signal.aborted) return;
      if (error.isSignedOut) return show("locked", whySignedOut ?? (unlockCode ? "Sign in to the board" : error.message));
    }
    $("#offline").hidden = false;
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

function show(part, reason = "") {
  $("#view").hidden = part !== "view";
  $("#locked").hidden = part !== "locked";
  $("#offline").hidden = true;
  $("#locked-reason").textContent = reason;
  if (part === "view") unlockCode = null;
  $("#unlock").hidden = !unlockCode;
  if (unlockCode) $("#unlock input").focus();
}

async function enter(body) {
  try {
    localStorage.session = (await (await api("enter", { body })).json()).session;
    follow();
  } catch (error) {
    follow(error.message);
  }
}

function start() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("enter") || link.has("unlock")) history.replaceState(null, "", location.pathname + location.search);
  unlockCode = link.get("unlock");
  if (link.has("enter")) enter({ code: link.get("enter") });
  else follow();
}

async function answer(form, button) {
  const { note, problem, choices } = form.elements;
  if (Date.now() - movedAt.get(form) < SETTLE_MS) {
    problem.value = "This changed under your pointer just now. Check that it is the right task, then press again.";
    return;
  }
  choices.disabled = true;
  try {
    const body = { task_id: form.dataset.task, seen: form.dataset.seen, answer: button.value, note: note.value };
    const { done } = await (await api("answer", { body })).json();
    note.value = problem.value = "";
    notes.delete(form.dataset.task);
    $("#toast").replaceChildren(Object.assign(document.createElement("span"), { textContent: done }));
  } catch (error) {
    problem.value = error instanceof Refusal ? error.message : "The daemon did not answer. Your note is still here.";
    note.focus();
  }
  choices.disabled = false;
}

function showTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const minutes = Math.abs(moment - Date.now()) / 60000;
    const [unit, size] = minutes < 90 ? ["min", 1] : minutes < 36 * 60 ? ["h", 60] : ["d", 24 * 60];
    const span = minutes < 1 ? "<1 min" : `${Math.round(minutes / size)} ${unit}`;
    time.textContent = moment > Date.now() ? `${span} left` : minutes < 1 ? "just now" : `${span} ago`;
    time.title = moment.toLocaleString();
  }
}

function step(offset) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  const index = stops.indexOf(document.activeElement);
  stops[index < 0 ? 0 : index + offset]?.focus();
}

const KEYS = { "/": () => $("#q").select(), j: () => step(1), k: () => step(-1), b: () => $(".brand").click() };

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key)) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches(".answers, #unlock")) return;
  event.preventDefault();
  if (form.matches(".answers")) return answer(form, event.submitter);
  enter({ code: unlockCode, passphrase: form.elements.passphrase.value });
  form.reset();
});
addEventListener("input", ({ target }) => target.name === "note" && notes.set(target.form.dataset.task, target.value));
addEventListener("change", ({ target }) => target.name === "project" && target.form.submit());
addEventListener("hashchange", start);
addEventListener("storage", () => follow());
document.addEventListener("visibilitychange", () => follow());
setInterval(() => showTimes(document), CLOCK_MS);
start();
