// Search, filters, keys, and the lines of moves. The page is whole without this.

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 * @returns {HTMLElement[]}
 */
const all = (selector, parent = document) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const crd = /** @type {HTMLSelectElement} */ (document.getElementById("crd"));
const levels = all("#levels button");

/** A search unfolds the way to this many fields. */
const MOST_UNFOLDED = 200;

/**
 * Each field, parents first. A large page leaves ids and links to be added here.
 * @type {Map<Element, {row: HTMLElement, head: HTMLElement, parent: HTMLElement | null, text: string}>}
 */
const fields = new Map();
for (const head of all(".tree li > p, .tree summary > p")) {
  const row = /** @type {HTMLElement} */ (head.closest("li"));
  const parent = /** @type {HTMLElement | null} */ (row.parentElement?.closest("li:not(.rest)") ?? null);
  const text = (head.parentElement?.textContent ?? "").toLowerCase();
  row.id ||= `${parent?.id}.${head.firstChild?.textContent}`;
  if (!head.querySelector(".self")) {
    const link = Object.assign(document.createElement("a"), { className: "self", textContent: "#" });
    link.href = `#${encodeURI(row.id)}`;
    link.ariaLabel = "Link to this field";
    head.append(link);
  }
  fields.set(row, { row, head, parent, text });
}

/** @type {Set<HTMLDetailsElement>} What a filter unfolded, to fold again. */
const unfolded = new Set();

/**
 * @param {Element} element
 * @param {Set<HTMLDetailsElement>} [record]
 */
function unfoldTo(element, record) {
  for (let fold = element.parentElement?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    if (!fold.open) record?.add(fold);
    fold.open = true;
  }
}

function filter() {
  const query = search.value.trim().toLowerCase();
  const path = query.replace(/\[\]|\.\*/g, "");
  const wanted = levels.filter((button) => button.ariaPressed === "true").map((button) => button.getAttribute("value"));
  const isFiltered = query !== "" || wanted.length > 0;
  /** @param {HTMLElement} element */
  const hasLevel = (element) => !wanted.length || (element.dataset.level ?? "").split(" ").some((level) => wanted.includes(level));
  for (const fold of unfolded) fold.open = false;
  unfolded.clear();

  // The parts of a card come before it, since it is shown if one of them is.
  for (const card of all(".card").toReversed()) {
    const parts = all(".card", card);
    const isOfCrd = !crd.value || (card.dataset.crds ?? "").split(" ").includes(crd.value);
    const matches = isOfCrd && hasLevel(card) && (card.textContent ?? "").toLowerCase().includes(query);
    card.hidden = !matches && parts.every((part) => part.hidden);
    if (isFiltered && !card.hidden) unfoldTo(card, unfolded);
  }
  for (const group of all(".group")) group.hidden = !group.querySelector(".card:not([hidden])");

  /** @type {Set<Element | null>} The fields that match the search, and those below them. */
  const found = new Set();
  let matches = 0;
  for (const { row, parent, text } of fields.values()) {
    const isMatch = text.includes(query) || (path.includes(".") && row.id.toLowerCase().includes(path));
    if (isMatch || found.has(parent)) found.add(row);
    row.hidden = !(found.has(row) && hasLevel(row));
    const isFirst = query ? !found.has(parent) : !parent || !hasLevel(parent);
    if (isFiltered && !row.hidden && isFirst && matches++ < MOST_UNFOLDED) unfoldTo(row, unfolded);
  }
  for (const { row, parent } of [...fields.values()].toReversed()) {
    if (parent && !row.hidden) parent.hidden = false;
  }
  for (const rest of all(".rest")) rest.hidden = !rest.querySelector(":scope > details > ul > :not([hidden])");
  for (const schema of all(".crd")) {
    const isShown = schema.querySelector(".tree > ul > :not([hidden])") || (!query && hasLevel(schema));
    schema.hidden = !isShown || (crd.value !== "" && crd.value !== schema.id);
  }
  all("#nothing")[0].hidden = all(".group, .crd").some((part) => !part.hidden);
  drawMoves();
}

/** Joins the two ends of each move, or what they are folded into, in the margin. */
function drawMoves() {
  for (const tree of all(".crd[open] > .tree")) {
    const origin = tree.getBoundingClientRect();
    /** @param {Element | null} row */
    const point = (row) => {
      let field = row ? fields.get(row) : undefined;
      while (field?.parent && !field.head.checkVisibility()) field = fields.get(field.parent);
      const box = field?.head.getBoundingClientRect();
      return box && { x: box.left - origin.left, y: box.top - origin.top + 14 };
    };
    const lines = all(".left:not([hidden]) > p > .end", tree).map((link, index) => {
      const [from, to] = [point(link.closest("li")), point(targetOf(link.getAttribute("href") ?? ""))];
      if (!from || !to || from.y === to.y) return "";
      const [lane, bend] = [8 + (index % 3) * 5, Math.sign(to.y - from.y) * 8];
      const way = `H${lane + 8}q-8 0-8 ${bend}V${to.y - bend}q0 ${bend} 8 ${bend}H${to.x - 2}`;
      return `M${from.x} ${from.y}${way}m-6-5 6 5-6 5`;
    });
    tree.querySelector(":scope > svg")?.remove();
    tree.insertAdjacentHTML("beforeend", `<svg aria-hidden="true"><path d="${lines.join("")}"/></svg>`);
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

function clearFilters() {
  search.value = crd.value = "";
  for (const button of levels) button.ariaPressed = "false";
  filter();
}

/** @param {string} hash */
function reveal(hash) {
  const target = targetOf(hash);
  if (!target) return;
  if (target.closest("[hidden]")) clearFilters();
  unfoldTo(target);
  if (target instanceof HTMLDetailsElement) target.open = true;
  focus(stopOf(target));
}

/**
 * What takes the focus for a card or a field.
 * @param {Element} element
 */
const stopOf = (element) => all(":scope > summary, :scope > details > summary, :scope > p", element)[0];

/** @param {HTMLElement | undefined} stop */
function focus(stop) {
  if (stop?.tagName === "P") stop.tabIndex = -1;
  stop?.focus({ preventScroll: true });
  stop?.scrollIntoView({ block: "center" });
}

/** @param {1 | -1} direction */
function step(direction) {
  const stops = all(".group, .card, .crd, .tree li[data-level], .tree li:has(> details:not([open]) > summary .below)")
    .map(stopOf)
    .filter((stop) => stop.checkVisibility() && !stop.matches(".group[open] > *, .crd[open] > *"));
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const ahead = stops.filter((stop) => (document.activeElement ?? document.body).compareDocumentPosition(stop) & side);
  focus(ahead.at(direction > 0 ? 0 : -1));
}

/** @param {boolean} open */
function setOpen(open) {
  const details = document.activeElement?.closest("details");
  if (!details) return;
  details.open = open;
  stopOf(details).focus();
}

/** @type {Record<string, () => void>} */
const keys = {
  "/": () => search.focus(),
  j: () => step(1),
  k: () => step(-1),
  ArrowLeft: () => setOpen(false),
  ArrowRight: () => setOpen(true),
};

addEventListener("keydown", (event) => {
  const isTyping = event.target === search || event.target === crd;
  if (event.key === "Escape") {
    clearFilters();
    search.blur();
  } else if (event.key === "Enter" && event.target === search) {
    step(1);
    event.preventDefault();
  } else if (!isTyping && !event.ctrlKey && !event.metaKey && !event.altKey && Object.hasOwn(keys, event.key)) {
    keys[event.key]();
    event.preventDefault();
  }
});
for (const button of levels) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    filter();
  });
}
all("#theme")[0].addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
search.addEventListener("input", filter);
crd.addEventListener("input", filter);
for (const name of ["load", "hashchange"]) addEventListener(name, () => reveal(location.hash));
new ResizeObserver(drawMoves).observe(all("#schemas")[0]);
for (const part of all("nav, footer")) part.hidden = false;
