// Search, filters, keys, and the lines of moves. The page is whole without this.
//
// `view` is all that the reader has chosen. Events change it, `render` makes the page agree with it,
// and each entry of the history keeps its own.

/** @typedef {{query: string, levels: string[], crd: string, at: string}} View `at` is the id of the reader's place. */
/** @typedef {{item: HTMLElement, crd: string, path: string}} Place */
/** @typedef {{element: HTMLElement, parts: Card[], level: string, crds: string[], texts: HTMLElement[], places: Place[]}} Card */
/** @typedef {{row: HTMLElement, head: HTMLElement, parent?: Field, crd: string, text: string, cards: Element[], tally?: HTMLElement}} Field */

/** @type {View} */
let view = { query: "", levels: [], crd: "", at: "" };

/** A search unfolds and marks this many fields. The keys reach the others. */
const MOST_UNFOLDED = 500;

/** @type {(selector: string, parent?: ParentNode) => HTMLElement[]} */
const all = (selector, parent = document) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
/** @type {(number: number, noun: string) => string} */
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
/** @type {(element: Element) => HTMLElement} What takes the focus for a card or a field. */
const stopOf = (element) => all(":scope > summary, :scope > details > summary, :scope > p", element)[0];
/** @type {(link: Element) => HTMLElement | null} */
const linked = (link) => targetOf(link.getAttribute("href") ?? "");

const search = /** @type {HTMLInputElement} */ (all("#search")[0]);
const crdChoice = /** @type {HTMLSelectElement} */ (all("#crd")[0]);
const buttons = /** @type {HTMLButtonElement[]} */ (all("#levels button"));
const folds = /** @type {HTMLDetailsElement[]} */ (all("details"));
const bar = all("nav")[0];
/** The most severe first. */
const LEVELS = buttons.map((button) => button.value);

// What the markup holds

/** @type {(element: HTMLElement) => Card} */
const readCard = (element) => ({
  element,
  parts: all(".card", element).map(readCard),
  level: element.dataset.level ?? "",
  crds: (element.dataset.crds ?? "").split("\n"),
  texts: [stopOf(element), ...all(":scope > .body > :is(p:not(.rule), pre, dl), :scope > .body > .rule > a", element)],
  places: all(":scope > .body > .panes .places > li", element).map((item) => ({ item, crd: item.dataset.crd ?? "", path: item.firstChild?.textContent ?? "" })),
});
const cards = all(".group > div > .card").map(readCard);
const documentation = all(".card[data-documents]");

/** @type {Map<Element | null | undefined, Field>} Parents come first. */
const fields = new Map();
for (const schema of all(".crd")) {
  for (const head of all("li > p, summary > p", schema)) {
    const row = /** @type {HTMLElement} */ (head.closest("li"));
    const [parent, tally] = [fields.get(row.parentElement?.closest("li:not(.rest)")), all(".tally", head)[0]];
    const text = (head.parentElement?.textContent ?? "").replace(tally?.textContent ?? "", "");
    const own = all(":scope > .finding", head.parentElement ?? row).flatMap((link) => linked(link) ?? []);
    const others = row.matches(".added, .removed") ? (parent?.cards ?? []) : row.matches(".reworded") ? documentation : [];
    // A large page leaves ids and links to be added here.
    row.id ||= `${parent?.row.id}.${head.firstChild?.textContent}`;
    if (!head.querySelector(".self")) {
      head.append(Object.assign(document.createElement("a"), { className: "self", textContent: "#", href: `#${encodeURI(row.id)}`, ariaLabel: "Link to this field" }));
    }
    fields.set(row, { row, head, parent, crd: schema.id, text, cards: own.length ? own : others, tally });
  }
}

/** @param {string} hash */
function targetOf(hash) {
  try {
    return document.getElementById(decodeURIComponent(hash.slice(1)));
  } catch {
    return null;
  }
}

// From the view to the page

/** @type {RegExp | null} */
let pattern = null;
/** @type {Set<HTMLElement>} The cards and rows that the search found. */
const hits = new Set();
/** @type {Set<HTMLDetailsElement>} What a filter unfolded, to fold again. */
const unfolded = new Set();

/** @type {(text: string) => boolean} */
const isFound = (text) => !pattern || text.search(pattern) >= 0;
/** Every search starts so. It matches nearly all, and to unfold that would hold up the next key. */
const isOneLetter = () => view.query.length === 1;
/** @type {(name: string) => boolean} */
const isOfCrd = (name) => !view.crd || name === view.crd;
/** @type {(levels?: string) => boolean} */
const hasLevel = (levels = "") => !view.levels.length || levels.split(" ").some((level) => view.levels.includes(level));
/** @type {(text: string) => string} */
const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/**
 * Matches the query as it is, and as a path with or without its `[]` and `*`.
 * @param {string} query
 */
function patternOf(query) {
  const keys = query.replace(/^\.|\[(?:\d*|\*)\]|\.\*(?=\.|$)/g, "").split(".");
  const path = keys.map(literal).join(String.raw`(?:\[\]|\.\*)*\.`);
  return query ? new RegExp(path ? `${literal(query)}|${path}` : literal(query), "gi") : null;
}

/** @type {(element: Element | null, record?: Set<HTMLDetailsElement>) => void} */
function unfold(element, record) {
  for (let fold = element?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    if (!fold.open) record?.add(fold);
    fold.open = true;
  }
}

/**
 * Marks each match, also one that runs over several elements.
 * @param {HTMLElement} element
 */
function mark(element) {
  const [walker, nodes] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), /** @type {Text[]} */ ([])];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement?.closest(".tally, .self")) nodes.push(/** @type {Text} */ (walker.currentNode));
  }
  const text = nodes.map((node) => node.data).join("");
  const matches = pattern ? [...text.matchAll(pattern)].toReversed() : [];
  let end = text.length;
  for (const node of nodes.toReversed()) {
    const start = end - node.length;
    for (const { index, 0: found } of matches) {
      const [from, to] = [Math.max(index, start) - start, Math.min(index + found.length, end) - start];
      if (from >= to) continue;
      const piece = node.splitText(from);
      piece.splitText(to - from);
      piece.replaceWith(Object.assign(document.createElement("mark"), { textContent: piece.data }));
    }
    end = start;
  }
  return matches.length > 0;
}

/** @type {(element: HTMLElement, number: number, text: string) => void} */
function setCount(element, number, text) {
  (element.querySelector("b") ?? element).textContent = text;
  element.hidden = number === 0;
}

/**
 * The level of a card, going by those of its parts that are shown and in `crd`.
 * @type {(card: Card, crd?: string) => string | undefined}
 */
function levelOf(card, crd) {
  const shown = (card.parts.length ? card.parts : [card]).filter((it) => !it.element.hidden && (!crd || it.crds.includes(crd)));
  return LEVELS.find((level) => shown.some((it) => it.level === level));
}

/**
 * Applies the search and the CRD.
 * @type {(card: Card, ofFields: Set<Element>, isWholeFound?: boolean) => void}
 */
function filterCard(card, ofFields, isWholeFound = false) {
  const isNamed = isWholeFound || card.texts.some((text) => isFound(text.textContent ?? ""));
  const inCrd = card.places.filter((place) => isOfCrd(place.crd));
  const found = inCrd.filter((place) => isFound(place.path));
  const shown = new Set(found.length ? found : inCrd);
  for (const place of card.places) place.item.hidden = !shown.has(place);
  for (const number of all(":scope > .body > .panes .extent", card.element)) {
    number.textContent = `${shown.size < card.places.length ? `${shown.size} of ` : ""}${count(card.places.length, "place")}`;
  }
  for (const part of card.parts) filterCard(part, ofFields, isNamed);
  card.element.hidden = card.parts.length
    ? card.parts.every((part) => part.element.hidden)
    : !(card.crds.some(isOfCrd) && (isNamed || found.length || ofFields.has(card.element)));
}

/** @param {Card} card */
function markCard({ element, texts, places, parts }) {
  if (element.hidden) return;
  const paths = places.filter(({ item }) => !item.hidden).map(({ item }) => all("a", item)[0]);
  const [isInSummary, ...below] = isOneLetter() ? [] : [...texts, ...paths].map(mark);
  unfold(!isInSummary && below.includes(true) ? element : element.parentElement, unfolded);
  if (!parts.length) hits.add(element);
  parts.forEach(markCard);
}

/** @param {Set<Element>} ofFields The cards of the fields that the search found. */
function renderCards(ofFields) {
  for (const card of cards) filterCard(card, ofFields);
  const levels = cards.map((card) => levelOf(card));
  for (const [index, card] of cards.entries()) {
    const { element } = card;
    const level = levels[index];
    // An update of Kubernetes' types is as severe as the parts that are left.
    if (level && !element.classList.contains(level)) {
      element.className = `card ${level}`;
      all(`#group-${level} > div`)[0].append(element);
    }
    element.hidden = !level || !hasLevel(level);
    if (pattern) markCard(card);
    else if (view.levels.length && !element.hidden) unfold(element.parentElement, unfolded);
  }
  for (const button of buttons) {
    const [group, number] = [all(`#group-${button.value}`)[0], levels.filter((level) => level === button.value).length];
    setCount(button, number, String(number));
    // The bar keeps its shape while the counts change.
    button.hidden &&= !view.levels.includes(button.value) && cards.every((card) => card.level !== button.value);
    setCount(group, hasLevel(button.value) ? number : 0, String(number));
    button.ariaPressed = String(view.levels.includes(button.value));
  }
}

/** @param {Set<Field>} matches */
function renderFields(matches) {
  const [downward, upward] = [[...fields.values()], [...fields.values()].toReversed()];
  /** @type {Set<Field | undefined>} */
  const aboveMatch = new Set();
  for (const field of upward) if (matches.has(field) || aboveMatch.has(field)) aboveMatch.add(field.parent);
  /** @type {Set<Field | undefined>} What lies inside an innermost match stays, to be unfolded. */
  const whole = new Set();
  /** @type {Set<Field | undefined>} */
  const shown = new Set();
  let number = 0;
  for (const field of downward) {
    const { row, head, parent } = field;
    if (!pattern || whole.has(parent) || (matches.has(field) && !aboveMatch.has(field))) whole.add(field);
    const passes = (whole.has(field) || matches.has(field)) && hasLevel(row.dataset.level);
    if (passes || row.id === view.at) shown.add(field);
    row.classList.toggle("way", !shown.has(field));
    const isHit = pattern ? matches.has(field) : view.levels.length > 0 && !(parent && hasLevel(parent.row.dataset.level));
    if (!passes || !isHit || !isOfCrd(field.crd)) continue;
    if (pattern) hits.add(row);
    if (number++ >= MOST_UNFOLDED || isOneLetter()) continue;
    unfold(row, unfolded);
    // Found by its path, a field has no match in its own text.
    if (pattern && !mark(head.parentElement ?? head)) all("b", head)[0].classList.add("found");
  }
  /** @type {Map<Field | undefined, Set<Element>>} The causes that are shown, below each field. */
  const below = new Map();
  for (const field of upward) {
    const [inside, isShown] = [below.get(field) ?? new Set(), shown.has(field)];
    if (field.row.hidden === isShown) field.row.hidden = !isShown;
    if (field.tally) setCount(field.tally, inside.size, count(inside.size, "change"));
    if (!isShown) continue;
    shown.add(field.parent);
    const own = field.cards.filter((card) => card !== documentation[0] && !card.closest("[hidden]"));
    const causes = [...inside, ...own.map((card) => card.parentElement?.closest(".card") ?? card)];
    if (causes.length) below.set(field.parent, new Set([...(below.get(field.parent) ?? []), ...causes]));
  }
  for (const rest of all(".rest")) {
    const left = all(":scope > details > ul > :not([hidden])", rest).length;
    stopOf(rest).textContent = count(left, "unchanged field");
    rest.hidden = left === 0;
  }
  return number;
}

function render() {
  // While the reader types, the box may hold spaces that the query lacks.
  if (search.value.trim() !== view.query) search.value = view.query;
  crdChoice.value = view.crd;
  pattern = patternOf(view.query);
  for (const fold of unfolded) fold.open = false;
  for (const name of all(".found")) name.classList.remove("found");
  for (const parent of new Set(all("mark").map((old) => old.parentElement))) {
    for (const old of all(":scope > mark", parent ?? document)) old.replaceWith(old.textContent ?? "");
    parent?.normalize();
  }
  unfolded.clear();
  hits.clear();

  /** @type {(field: Field) => boolean} */
  const isAtPath = ({ row, parent }) => /[.[]/.test(view.query) && isFound(row.id) && !(parent && isFound(parent.row.id));
  const matches = pattern ? [...fields.values()].filter((field) => isOfCrd(field.crd) && (isFound(field.text) || isAtPath(field))) : [];
  renderCards(new Set(matches.flatMap((field) => field.cards)));
  const found = renderFields(new Set(matches));
  const shown = cards.filter((card) => !card.element.hidden);
  for (const schema of all(".crd")) {
    const levels = shown.map((card) => levelOf(card, schema.id));
    for (const tally of all(":scope > summary > .tally", schema)) {
      const number = levels.filter((level) => level === tally.dataset.level).length;
      setCount(tally, number, `${number} ${tally.dataset.level}`);
    }
    for (const link of all(".tree > .finding", schema)) link.hidden = Boolean(linked(link)?.closest("[hidden]"));
    const hasContent = schema.querySelector(".tree > :is(.finding:not([hidden]), ul:has(> :not([hidden])))") || (!pattern && !view.levels.length);
    schema.hidden = !isOfCrd(schema.id) || !hasContent;
  }
  const changes = `${shown.length < cards.length ? `${shown.length} of ` : ""}${count(cards.length, "change")}`;
  const cut = found > MOST_UNFOLDED && !isOneLetter() ? `, ${MOST_UNFOLDED} of them unfolded` : "";
  all("#status")[0].textContent = pattern ? `${changes} · ${count(found, "matching field")}${cut}` : changes;
  all("#nothing")[0].hidden = all(".group, .crd").some((part) => !part.hidden);
  drawMoves();
}

/** Joins the two ends of each move, or what they are folded into, in the margin. */
function drawMoves() {
  for (const tree of all(".crd[open] > .tree")) {
    const origin = tree.getBoundingClientRect();
    /** @param {Element | null} row */
    const point = (row) => {
      let field = fields.get(row);
      while (field?.parent && !field.head.checkVisibility()) field = field.parent;
      const box = field?.head.getBoundingClientRect();
      return box && { x: box.left - origin.left, y: box.top - origin.top + 14 };
    };
    const lines = all(".left:not([hidden]) > p > .end", tree).map((link, index) => {
      const [from, to] = [point(link.closest("li")), point(linked(link))];
      if (!from || !to || from.y === to.y) return "";
      const [lane, bend] = [8 + (index % 3) * 5, Math.sign(to.y - from.y) * 8];
      const way = `H${lane + 8}q-8 0-8 ${bend}V${to.y - bend}q0 ${bend} 8 ${bend}H${to.x - 2}`;
      return `M${from.x} ${from.y}${way}m-6-5 6 5-6 5`;
    });
    tree.querySelector(":scope > svg")?.remove();
    tree.insertAdjacentHTML("beforeend", `<svg aria-hidden="true"><path d="${lines.join("")}"/></svg>`);
  }
}

// The reader's place, and the history

let saving = 0;

function save() {
  clearTimeout(saving);
  history.replaceState({ view, open: folds.map((fold) => fold.open), scroll: scrollY }, "");
}

/** Browsers limit how often the history may change. */
function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(save, 200);
}

function restore() {
  /** @type {{view: View, open: boolean[], scroll: number} | null} */
  const saved = history.state;
  // The file may have been written anew since.
  if (saved?.open.length !== folds.length) return follow(targetOf(location.hash));
  view = saved.view;
  render();
  folds.forEach((fold, index) => (fold.open = saved.open[index]));
  focusOn(document.getElementById(view.at));
  scrollTo(0, saved.scroll);
}

/** @param {Partial<View>} change */
function choose(change) {
  view = { ...view, at: "", ...change };
  render();
  saveSoon();
}

/** @param {Element | null} element */
function focusOn(element) {
  const stop = element && (all(":scope > h2", element)[0] ?? stopOf(element));
  if (stop && stop.tagName !== "SUMMARY") stop.tabIndex = -1;
  stop?.focus({ preventScroll: true });
  return stop;
}

/**
 * Brings its first line into view, however long the rest is.
 * @param {Element} element
 */
function goTo(element) {
  view.at = element.id;
  unfold(element.parentElement);
  const top = focusOn(element)?.getBoundingClientRect().top ?? 0;
  const covered = getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0;
  if (top < covered || top > innerHeight * 0.6) scrollBy(0, top - covered - 16);
  saveSoon();
}

/**
 * A field is shown in spite of the search and the levels. Filters go only if the target needs that.
 * @param {Element | null} target
 */
function follow(target) {
  if (!target) return;
  if (target.closest("[hidden]")) choose({ at: target.id });
  if (target.closest("[hidden]")) choose({ query: "", levels: [], crd: "" });
  unfold(target);
  goTo(target);
}

/** @param {1 | -1} direction */
function step(direction) {
  const changes = ".group:not([open]), .card, .crd:not([open]), .tree li[data-level], .tree li:has(> details:not([open]) > summary .below)";
  const stops = pattern ? all(".card, .tree li").filter((it) => hits.has(it)) : all(changes).filter((it) => stopOf(it).checkVisibility());
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const here = document.getElementById(view.at) ?? bar;
  const next = stops.filter((stop) => here.compareDocumentPosition(stop) & side).at(direction > 0 ? 0 : -1);
  if (next) goTo(next);
}

/** @param {boolean} open */
function setOpen(open) {
  const details = document.activeElement?.closest("details");
  if (!details) return;
  details.open = open;
  stopOf(details).focus();
}

// Events

/** @type {Record<string, () => void>} */
const keys = {
  "/": () => search.focus(),
  j: () => step(1),
  k: () => step(-1),
  ArrowLeft: () => setOpen(false),
  ArrowRight: () => setOpen(true),
};

addEventListener("keydown", (event) => {
  const isTaken = event.target === search || (event.target === crdChoice && event.key.startsWith("Arrow"));
  if (event.key === "Escape") {
    search.blur();
    choose({ query: "", levels: [], crd: "", at: view.at });
    const here = document.getElementById(view.at);
    if (here) goTo(here);
  } else if (event.key === "Enter" && event.target === search) {
    search.blur();
    step(1);
    event.preventDefault();
  } else if (!isTaken && !event.ctrlKey && !event.metaKey && !event.altKey && Object.hasOwn(keys, event.key)) {
    keys[event.key]();
    event.preventDefault();
  }
});

/** @param {EventTarget | null} element */
function notePlace(element) {
  if (element instanceof Element) view.at = element.closest(".card, .group, .tree li[id], .crd")?.id ?? view.at;
  saveSoon();
}

addEventListener("focusin", (event) => notePlace(event.target));
addEventListener("click", (event) => {
  notePlace(event.target);
  const hash = event.target instanceof Element && event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  save();
  history.pushState(null, "", hash);
  follow(targetOf(hash));
});
for (const button of buttons) {
  button.addEventListener("click", () => choose({ levels: LEVELS.filter((level) => view.levels.includes(level) !== (level === button.value)) }));
}
search.addEventListener("input", () => choose({ query: search.value.trim() }));
crdChoice.addEventListener("input", () => choose({ crd: crdChoice.value }));
for (const name of ["pageshow", "popstate", "hashchange"]) addEventListener(name, restore);
// Firefox takes the focus away after loading, when it finds an id that this script has added.
addEventListener("load", () => setTimeout(() => document.activeElement === document.body && focusOn(document.getElementById(view.at))));
addEventListener("scroll", saveSoon);
addEventListener("beforeunload", save);

/** @type {(label: string, text: () => string) => HTMLElement} */
function copyButton(label, text) {
  const button = Object.assign(document.createElement("button"), { className: "copy", title: label, ariaLabel: label });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.dataset.outcome = "Copied";
    } catch {
      button.dataset.outcome = "The browser refused";
    }
    setTimeout(() => delete button.dataset.outcome, 2000);
  });
  return button;
}

for (const block of all("pre")) block.prepend(copyButton("Copy this text", () => block.textContent ?? ""));
for (const link of all(".places > li > a")) link.after(copyButton("Copy this path", () => link.textContent ?? ""));
for (const link of all(".rule > a")) link.after(copyButton("Copy a link to this change", () => new URL(link.getAttribute("href") ?? "", location.href).href));

const { style } = document.documentElement;
all("#theme")[0].addEventListener("click", () => {
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("crdsmith-theme", style.colorScheme);
});

new ResizeObserver(drawMoves).observe(all("#schemas")[0]);
history.scrollRestoration = "manual";
bar.hidden = false;
render();
restore();
// This comes last, since a sandboxed frame has no storage and throws.
style.colorScheme = localStorage.getItem("crdsmith-theme") ?? "";
