// Offers the values that a column holds, once that column is chosen for a row filter.

function offerValues() {
  for (const filter of document.querySelectorAll(".row-filter")) {
    const values = filter.querySelector("select").selectedOptions[0].dataset.values;
    const input = filter.querySelector("input");
    if (document.getElementById(values)) input.setAttribute("list", values);
    else input.removeAttribute("list");
  }
}

document.addEventListener("change", offerValues);
document.addEventListener("redrawn", offerValues);
offerValues();
