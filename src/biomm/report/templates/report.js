// User-supplied text is only ever inserted as text nodes, never as HTML.
const { explorer, profiles } = JSON.parse(document.getElementById("report-data").textContent);
const selectElement = (selector) => document.querySelector(selector);
const PAGE_SIZE = 15;
const NAME_INDEX = 1;
const ID_INDEX = 2;
const MAX_BAR_WIDTH_REM = 12;

const FORMATTERS = {
  text: (value) => value,
  integer: (value) => value.toLocaleString("en"),
  decimal: (value) => value.toFixed(3).replace("-", "−"),
  p_value: (value) => (value < 0.001 ? "< 0.001" : value.toFixed(3)),
};

function createElement(tag, children = [], properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...[children].flat());
  return element;
}

function formatValue(value, column) {
  return value === null ? "–" : FORMATTERS[column.format](value);
}

function createDetailRow(categoryId, drivers) {
  const headings = ["Feature", "Genes", "z", "Importance", ""];
  const rows = drivers.map(([feature, genes, zScore, importance, isFlagged]) => {
    const fields = [feature, genes, zScore.toFixed(1), `${(100 * importance).toFixed(1)}%`, isFlagged ? "on a list of flagged probes" : ""];
    return createElement("tr", fields.map((field) => createElement("td", field)), { className: isFlagged ? "flagged" : "" });
  });
  const header = createElement("tr", headings.map((heading) => createElement("th", heading)));
  const table = createElement("table", [header, ...rows]);
  const geneList = createElement("p", [createElement("strong", "Genes: "), explorer.genes[categoryId]]);
  return createElement("tr", createElement("td", [geneList, table], { colSpan: explorer.columns.length }), { className: "detail" });
}

function createCategoryRow(values, method) {
  const row = createElement("tr", values.map((value, index) => createElement("td", formatValue(value, explorer.columns[index]))));
  const categoryId = values[ID_INDEX];
  if (Object.hasOwn(method.drivers, categoryId)) {
    const detailRow = createDetailRow(categoryId, method.drivers[categoryId]);
    const toggleDetail = () => (detailRow.isConnected ? detailRow.remove() : row.after(detailRow));
    Object.assign(row, {
      className: "expandable",
      tabIndex: 0,
      onclick: toggleDetail,
      onkeydown: (event) => event.key === "Enter" && toggleDetail(),
    });
  }
  return row;
}

function initializeExplorer() {
  const state = { sortIndex: 0, sortDirection: 1, rowLimit: PAGE_SIZE };

  function compareRows(leftRow, rightRow) {
    const left = leftRow[state.sortIndex];
    const right = rightRow[state.sortIndex];
    if (left === null || right === null) return (left === null) - (right === null);
    return state.sortDirection * (typeof left === "string" ? left.localeCompare(right) : left - right);
  }

  const headers = explorer.columns.map(({ heading }, index) => {
    const onclick = () => renderTable({ sortIndex: index, sortDirection: state.sortIndex === index ? -state.sortDirection : 1 });
    return createElement("th", createElement("button", heading, { onclick }));
  });

  function renderTable(stateUpdate) {
    Object.assign(state, stateUpdate);
    const method = explorer.methods[selectElement("#method").selectedIndex];
    const searchTerms = selectElement("#search").value.toLowerCase().split(/\s+/);
    const rows = method.rows
      .filter((row) => searchTerms.every((term) => `${row[NAME_INDEX]} ${row[ID_INDEX]}`.toLowerCase().includes(term)))
      .filter((row) => !selectElement("#distinct").checked || row.at(-1) === null)
      .sort(compareRows);
    const sortOrder = state.sortDirection > 0 ? "ascending" : "descending";
    headers.forEach((header, index) => {
      header.ariaSort = index === state.sortIndex ? sortOrder : null;
    });
    const visibleRows = rows.slice(0, state.rowLimit);
    selectElement("#category-table > tbody").replaceChildren(...visibleRows.map((row) => createCategoryRow(row, method)));
    selectElement("#row-count").textContent = `${visibleRows.length} of ${rows.length.toLocaleString("en")}.`;
    selectElement("#more").hidden = state.rowLimit >= rows.length;
  }

  selectElement("#category-table > thead").append(createElement("tr", headers));
  selectElement("#method").append(...explorer.methods.map((method) => createElement("option", method.title)));
  for (const selector of ["#method", "#search", "#distinct"]) {
    selectElement(selector).oninput = () => renderTable({ rowLimit: PAGE_SIZE });
  }
  selectElement("#more").onclick = () => renderTable({ rowLimit: 4 * state.rowLimit });
  renderTable({});
}

function createContributionRow(name, contribution, maxMagnitude) {
  const text = contribution.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 }).replace("-", "−");
  const bar = createElement("div", [], {
    className: contribution > 0 ? "bar positive" : "bar",
    style: `width: ${(MAX_BAR_WIDTH_REM * Math.abs(contribution)) / maxMagnitude}rem`,
  });
  return createElement("tr", [name, text, bar].map((child) => createElement("td", child)));
}

function initializeProfiles() {
  const samples = profiles.samples.map(([cohort, id, score, ...contributions]) => ({ cohort, id, score, contributions }));

  function renderProfile() {
    const sampleId = selectElement("#sample").value.trim();
    const sample = samples.find(({ id }) => id === sampleId);
    selectElement("#sample-score").textContent = sample ? `${sample.cohort}: score ${sample.score.toFixed(2)}` : "No such sample.";
    const contributions = sample?.contributions ?? [];
    const maxMagnitude = Math.max(...contributions.map(Math.abs), 1e-9);
    const rows = contributions
      .map((contribution, index) => ({ name: profiles.categories[index], contribution }))
      .sort((left, right) => right.contribution - left.contribution)
      .map(({ name, contribution }) => createContributionRow(name, contribution, maxMagnitude));
    selectElement("#contributions > tbody").replaceChildren(...rows);
  }

  selectElement("#samples").append(...samples.map(({ id }) => createElement("option", [], { value: id })));
  selectElement("#sample").value = samples.reduce((best, sample) => (sample.score > best.score ? sample : best)).id;
  selectElement("#sample").oninput = renderProfile;
  renderProfile();
}

if (explorer.methods.length) initializeExplorer();
if (profiles.samples.length) initializeProfiles();
