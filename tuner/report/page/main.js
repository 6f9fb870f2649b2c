// Fills the page's sections for the study that is open.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const studies = nameStudies(report);
const openable = studies.filter((study) => study.details);
const chooser =
  menu("Device and size", openable.map((study) => study.label), 0, (index) => openOn(openable[index]));
let current = null, opened = null, drawnWidth = 0;

// These have nothing to show without a correct configuration, and are drawn again at a new width.
const CHARTS = {
  pareto: showPareto,
  progress: showProgress,
  spread: showSpread,
  effects: showEffects,
  heatmap: showHeatmap,
  roofline: showRoofline
};

function emptied(id) {
  const body = document.querySelector(`#${id} > div`);
  body.replaceChildren();
  return body;
}

function drawCharts() {
  const scrolled = scrollY;
  document.querySelector("nav a[href='#pareto']").hidden = !tradedMetrics(opened).length;
  const sideBySide = opened.ranked > 0 && hasHeatmap(opened) && hasRoofline(opened);
  for (const id of ["heatmap", "roofline"]) document.getElementById(id).classList.toggle("half", sideBySide);
  for (const [id, show] of Object.entries(CHARTS)) {
    const body = emptied(id);
    body.parentNode.hidden = !opened.ranked;
    if (opened.ranked) show(body, opened);
  }
  showWinners(emptied("winners"), report, studies, current, (study) => {
    openOn(study);
    chooser.focus();
    document.getElementById("winner").scrollIntoView();
  });
  drawnWidth = document.body.clientWidth;
  scrollTo(scrollX, scrolled);
}

function openOn(study) {
  current = study;
  opened = openStudy(report, study);
  chooser.selectedIndex = openable.indexOf(study);
  showWinner(emptied("winner"), opened);
  showTimeSpent(emptied("spent"), opened);
  showFailures(emptied("failures"), opened);
  showTrials(emptied("trials"), opened);
  drawCharts();
  const facts = ["backend", "architecture", "driver", "compiler"]
                  .filter((field) => study[field])
                  .map((field) => `${field} ${study[field]}`);
  document.getElementById("made").textContent =
    `${study.device}: ${facts.join(", ")}; kernel version ${study.version.slice(0, 8)}; ` +
    `last result ${formatDate(study.date)}. ` +
    `Written by ktune ${report.ktune}, ${formatDate(report.date)}.`;
}

document.title = `${report.kernel} · ktune report`;
document.getElementById("kernel").textContent = report.kernel;
document.getElementById("about").textContent = [
  report.description,
  report.settings,
  report.objective && `lowest ${report.objective}`,
  report.require && `require ${report.require}`,
  report.tag && `tag ${report.tag}`,
  report.coldCache && "cold cache",
  ...report.conditions.map((condition) => `where ${condition}`),
].filter(Boolean).join(" · ");
document.getElementById("choice").append(openable.length > 1 ? chooser : openable[0].label);
openOn(report.studies[0]);
addEventListener("resize", () => document.body.clientWidth !== drawnWidth && drawCharts());
