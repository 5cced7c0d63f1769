// Shows what is wrong with an answer: beside each field, and in a list at the top of the page.

const summary = document.getElementById("problems");

export function clearProblems() {
  summary.hidden = true;
  summary.querySelector("ul").replaceChildren();
  for (const field of document.querySelectorAll("[data-key]")) {
    field.classList.remove("wrong");
    field.querySelector(".error").textContent = "";
    field.querySelector(".error").hidden = true;
  }
}

// `problems` maps a question's key, "_play" (the player) or "_answer" (the whole) to a message.
export function showProblems(form, problems) {
  clearProblems();
  const players = document.querySelectorAll(".player");
  for (const field of [...players, ...form.querySelectorAll("[data-key]")]) {
    const message = problems[field.dataset.key];
    if (typeof message !== "string") continue;
    field.classList.add("wrong");
    Object.assign(field.querySelector(".error"), { textContent: message, hidden: false });
    const control = field.querySelector("input, textarea, button");
    const link = document.createElement("a");
    link.href = `#${control.id}`;
    link.textContent = `${field.dataset.text ?? ""} ${message}`.trim();
    link.addEventListener("click", (event) => {
      event.preventDefault();
      field.scrollIntoView();
      control.focus();
    });
    summary.querySelector("ul").appendChild(document.createElement("li")).append(link);
  }
  summary.hidden = false;
  summary.focus();
}
