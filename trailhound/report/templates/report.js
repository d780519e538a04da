// Adds filtering and pagination to long lists. Without scripts, the lists are displayed in full.
const PAGE_SIZE = 10;
const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);
const formatNumber = (number) => number.toLocaleString("en");

for (const list of document.querySelectorAll(".paged .items")) {
  const items = [...list.children];
  if (items.length <= PAGE_SIZE) continue;
  const itemTexts = items.map((item) => item.textContent.toLowerCase());
  const filterInput = createElement("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  const statusLabel = createElement("span", { role: "status" });
  const previousButton = createElement("button", { textContent: "Previous" });
  const nextButton = createElement("button", { textContent: "Next" });
  let currentStart = 0;

  const renderPage = (start) => {
    const words = filterInput.value.toLowerCase().split(/\s+/);
    const matches = items.filter((_, index) => words.every((word) => itemTexts[index].includes(word)));
    const end = Math.min(start + PAGE_SIZE, matches.length);
    const [first, last, total] = [start + 1, end, matches.length].map(formatNumber);
    currentStart = start;
    list.replaceChildren(...matches.slice(start, end));
    statusLabel.textContent = matches.length ? `${first}–${last} of ${total}` : "No match";
    previousButton.disabled = start === 0;
    nextButton.disabled = end === matches.length;
  };
  filterInput.addEventListener("input", () => renderPage(0));
  previousButton.addEventListener("click", () => renderPage(currentStart - PAGE_SIZE));
  nextButton.addEventListener("click", () => renderPage(currentStart + PAGE_SIZE));

  const pager = createElement("div", { className: "pager" });
  pager.append(filterInput, statusLabel, previousButton, nextButton);
  (list.closest(".scroll") ?? list).before(pager);
  renderPage(0);
}
