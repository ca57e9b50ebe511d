"use strict";
// Whatever comes from a text, a file or the model is added as a text node, and never parsed as HTML.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toFixed(2);
const signed = (value) => (value < 0 ? "−" : "+") + number(Math.abs(value));
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const shortened = (text) => ([...text].length > 140 ? [...text].slice(0, 140).join("") + "…" : text);

const MOST_BYTES = 2e6; // the server's limit for a request

let current = null; // the text that was last scored, and its result
let earlier = null; // the same for the text before it
let latest = 0; // the number of the latest request

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function trait(own, before, alone) {
  const rating = own.rating === undefined ? "" : `, rated ${own.rating}`;
  const shown = [element("h2", "", `${alone ? "Score" : own.name} ${number(own.score)}${rating}`)];
  if (before) {
    const change = number(own.score) - number(before.score);
    const words = Math.abs(change) < 0.005 ? "No change" : `${change > 0 ? "▲ Up" : "▼ Down"} ${number(Math.abs(change))}`;
    shown.push(element("p", "change", `${words} from ${number(before.score)}, the score of the text before.`));
  }
  if (own.percentile !== null) {
    const place = `Higher than ${Math.round(own.percentile)}% of the texts that the model learnt from.`;
    const meter = Object.assign(element("meter", ""), { max: 100, value: own.percentile, ariaHidden: "true" });
    shown.push(element("p", "", place), meter);
  }
  if (own.levels) shown.push(element("p", "", own.levels));
  if (own.higher) shown.push(element("p", "", `There, higher scores went with ${own.higher}.`));
  if (own.low !== null) {
    shown.push(element("p", "quiet", `Nine times in ten, people's rating would be from ${number(own.low)} to ${number(own.high)}.`));
  }
  return shown;
}

function spanCounts(result) {
  const counts = new Map();
  for (const { part, first } of result.stretches || []) {
    if (part && first) counts.set(caption(part), (counts.get(caption(part)) || 0) + 1);
  }
  return counts;
}

function spans(result, before) {
  const counts = spanCounts(result);
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  const shown = [element("h2", "", `${total} ${total === 1 ? "part" : "parts"} found`)];
  if (result.missing.length) shown.push(element("p", "", `Usual parts that were not found: ${result.missing.join(", ")}.`));
  if (before) {
    const old = spanCounts(before);
    const changes = [...new Set([...counts.keys(), ...old.keys()])]
      .map((name) => [name, (counts.get(name) || 0) - (old.get(name) || 0)])
      .filter(([, change]) => change)
      .map(([name, change]) => `${Math.abs(change)} ${change > 0 ? "more" : "fewer"} “${name}”`);
    shown.push(element("p", "change", `Against the text before: ${changes.join("; ") || "the same parts"}.`));
  }
  return shown;
}

function caption(part) {
  return [part.kind, part.rating].filter(Boolean).join(", ");
}

function stretch({ text, part, first, rank }, result) {
  if (!part) return text;
  const label = part.kind ? (rank ? `${rank} ▸ ` : "") + caption(part) : rank && signed(part.value);
  const shown = element("span", rank && part.shade > 0 ? "part first" : "part", first && label && element("b", "label", label), text);
  shown.style.setProperty("--hue", part.kind ? (210 + 154 * result.types.indexOf(part.kind)) % 360 : part.shade > 0 ? 30 : 200);
  shown.style.setProperty("--shade", part.kind ? 0.55 : 0.7 * Math.abs(part.shade));
  return shown;
}

function details(result) {
  if (!result.stretches) return [element("p", "quiet", "This text is too long to mark its parts. Score one section at a time for that.")];
  const lists = result.highlights.flatMap(({ heading, parts }) => [
    element("h2", "", capitalised(heading || "look at these first")),
    element("ol", "", ...parts.map((part) =>
      element("li", "", element("b", "", part.kind ? `${part.kind} (${number(part.value)})` : signed(part.value)), " ", shortened(part.text)))),
  ]);
  const text = Object.assign(element("p", "text", ...result.stretches.map((own) => stretch(own, result))), { dir: "auto" });
  const note = element("p", "quiet", lists.length && `Each number is ${result.measure}.`);
  return [...lists, note, element("h2", "", "Your text"), text];
}

function say(message, className = "alert") {
  byId("summary").replaceChildren(element("p", className, message));
  byId("details").replaceChildren();
}

function show(result, before) {
  const { problem, warning } = result.rows[0];
  if (problem) return say(`Not scored: ${problem}.`);
  const summary = result.types?.length
    ? spans(result, before)
    : result.traits.flatMap((own, at) => trait(own, before?.traits[at], result.traits.length === 1));
  if (!summary.length) summary.push(element("p", "", `${result.rows.length} parts found.`));
  if (warning) summary.unshift(element("p", "alert", `Take care: ${warning}.`));
  byId("summary").replaceChildren(...summary);
  byId("details").replaceChildren(...details(result));
}

// Gives the server's answer, or null if it refused or a later request has been made.
async function ask(route, body, type, doing) {
  const own = ++latest;
  const headers = { "Content-Type": type, Authorization: `Bearer ${byId("token").value.trim()}` };
  say(doing, "quiet");
  try {
    const response = await fetch(route, { method: "POST", headers, body });
    const result = await response.json();
    if (own !== latest) return null;
    if (response.ok) return result;
    if (response.status === 401) {
      byId("locked").hidden = false;
      byId("token").focus();
    }
    say(response.status === 401 ? "Enter this server's token, and try again." : result.detail);
  } catch {
    if (own === latest) say("The server did not answer. Is it still running?");
  }
  return null;
}

async function score() {
  const text = byId("text").value;
  const result = await ask("explain", JSON.stringify({ text }), "application/json", "Scoring…");
  if (!result) return;
  if (!result.rows[0].problem && current?.text !== text) [earlier, current] = [current, { text, result }];
  show(result, earlier?.result);
}

async function textOf(file) {
  const instead = "Open it, and paste its text here.";
  if (file.size > MOST_BYTES) return say(`${file.name} is over ${MOST_BYTES / 1e6} MB. ${instead}`);
  const ending = /\.(docx|odt|pdf)$/.exec(file.name.toLowerCase())?.[1];
  if (ending) return (await ask(`read/${ending}`, file, "application/octet-stream", `Reading ${file.name}…`))?.text;
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    return say(`${file.name} is neither a .docx, .odt or .pdf file nor a text in UTF-8. ${instead}`);
  }
}

async function load(file) {
  const text = file && (await textOf(file));
  byId("file").value = ""; // or choosing the same file again, after editing it, would do nothing
  if (text === undefined) return;
  byId("text").value = text;
  score();
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  score();
});
byId("text").addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && score());
byId("file").addEventListener("change", (event) => load(event.target.files[0]));
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") load(event.dataTransfer.files[0]);
  });
}
