for (const select of document.querySelectorAll(".card select")) {
  const panels = select.closest(".card").querySelectorAll(".bars");
  select.addEventListener("change", () => {
    panels.forEach((panel, index) => (panel.hidden = index !== select.selectedIndex));
  });
}

const rows = [...document.querySelectorAll("#benchmarks tbody tr")];
const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
document.getElementById("filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
  document.getElementById("shown").value = rows.filter((row) => !row.hidden).length;
});
