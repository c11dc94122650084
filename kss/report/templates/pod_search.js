(() => {
  // A pod is [name, request, one outcome for each run]. Requests and outcomes' cells are indices into `texts`.
  const { columns, runs, texts, pods, scope } = pageData("pod_search");
  const [box, count, results] = ["box", "count", "results"].map((name) => document.getElementById(`search-${name}`));
  const MOST_SHOWN = 8;

  function card([name, request, ...outcomes]) {
    const [article, scroll, table] = [element("article"), element("div"), element("table")];
    table.createTHead().insertRow().append(...columns.map((title) => element("th", title)));
    const body = table.createTBody();
    outcomes.forEach((cells, run) => {
      body.insertRow().append(element("td", runs[run]), ...cells.map((text) => element("td", texts[text])));
    });
    scroll.className = "scroll";
    scroll.append(table);
    article.append(element("h3", name), element("p", texts[request]), scroll);
    return article;
  }

  function search() {
    const query = box.value.trim().toLowerCase();
    const exact = ([name]) => name.toLowerCase() === query;
    const found = query ? pods.filter(([name]) => name.toLowerCase().includes(query)) : pods.slice(0, 1);
    found.sort((a, b) => exact(b) - exact(a));
    results.replaceChildren(...found.slice(0, MOST_SHOWN).map(card));
    const matches = `${found.length.toLocaleString("en")} found${found.length > MOST_SHOWN ? `, ${MOST_SHOWN} shown` : ""}.`;
    count.textContent = query ? `${matches} ${scope}` : `${scope} Until you type, here is one that had a hard time.`;
  }

  box.addEventListener("input", search);
  document.addEventListener("find-pod", (event) => {
    box.value = event.detail;
    search();
    box.closest("section").scrollIntoView({ behavior: "smooth" });
  });
  search();
})();
