// Filters and pages long lists. Everything on the page can be read without this.
const PAGE = 50;

for (const filter of document.querySelectorAll(".filter")) {
  const rows = [...filter.nextElementSibling.children];
  const search = filter.querySelector("input");
  const counts = new Map([["all", rows.length]]);
  for (const { dataset } of rows) counts.set(dataset.status, (counts.get(dataset.status) ?? 0) + 1);
  const more = document.createElement("button");
  let chosen = "all";
  let limit = PAGE;
  let texts;

  const apply = (newLimit = PAGE) => {
    limit = newLimit;
    const wanted = search.value.toLowerCase();
    if (wanted) texts ??= rows.map((row) => row.textContent.toLowerCase());
    let matches = 0;
    rows.forEach((row, index) => {
      const match = (chosen === "all" || row.dataset.status === chosen) && (!wanted || texts[index].includes(wanted));
      row.hidden = !match || ++matches > limit;
    });
    more.hidden = matches > 0 && matches <= limit;
    more.disabled = matches === 0;
    more.textContent = matches ? `Show more (${(matches - limit).toLocaleString("en")} left)` : "Nothing matches";
    for (const button of filter.querySelectorAll("button")) button.ariaPressed = button.value === chosen;
  };

  for (const [status, count] of counts) {
    const button = document.createElement("button");
    button.value = status;
    button.textContent = `${status} ${count.toLocaleString("en")}`;
    button.onclick = () => {
      chosen = status;
      apply();
    };
    filter.append(button);
  }
  more.className = "more";
  more.onclick = () => apply(limit * 3);
  filter.parentElement.append(more);
  search.oninput = () => apply();
  filter.hidden = false;
  apply();
}
