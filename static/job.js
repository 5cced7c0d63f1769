// Follows each job on the page, and reloads the page when one ends.

async function follow(panel) {
  const [caption, timeLeft] = panel.querySelectorAll("p");
  let estimate = "";
  try {
    const reply = await fetch(`/api/v1/jobs/${panel.dataset.job}`);
    if (reply.status === 401 || reply.status === 404) return location.reload();
    const job = await reply.json();
    if (!reply.ok) {
      caption.textContent = job.error;
    } else if (job.state === "queued") {
      caption.textContent = "Waiting for its turn";
    } else if (job.state === "running") {
      panel.querySelector("progress").value = job.share;
      caption.textContent = `${Math.min(99, Math.floor(100 * job.share))}% · ${job.stage || "Starting"}`;
      estimate = job.time_left?.text ?? "";
    } else {
      return location.reload();
    }
  } catch {
    caption.textContent = "The server is not answering. Still trying…";
  }
  timeLeft.textContent = estimate;
  setTimeout(follow, 700, panel);
}

document.querySelectorAll("[data-job]").forEach(follow);
