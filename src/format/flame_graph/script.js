// Zoom and search for the flame graph that holds this script.
"use strict";

const HINT = "Click a frame to zoom, / to search, Escape to reset.";
const NARROWEST_NAMED = 20; // Pixels.
const LETTER_WIDTH = 7.3;
const area = document.getElementById("frames");
const searchLine = document.getElementById("search");
const detailsLine = document.getElementById("details");

// Parents come first, and frames are in order from left to right.
const frames = Array.from(area.children, (element) => {
  const [title, box, label] = element.children;
  const details = title.textContent;
  return {
    element, box, label, details,
    name: details.slice(0, details.lastIndexOf(" (")),
    colour: box.getAttribute("fill"),
    start: Number(element.dataset.x),
    width: Number(element.dataset.w),
    y: Number(element.getAttribute("y")),
  };
});
let zoomed = frames[0];

// Keeps the innermost scopes that fit.
function fit(name, pixels) {
  const scopes = name.split("::");
  let label = name;
  while (scopes.length > 1 && label.length * LETTER_WIDTH > pixels) {
    scopes.shift();
    label = "\u2026" + scopes.join("::");
  }
  return label;
}

function zoom(target) {
  zoomed = target;
  const pixels = area.width.baseVal.value;
  for (const frame of frames) {
    const start = Math.max(frame.start, target.start);
    const end = Math.min(frame.start + frame.width, target.start + target.width);
    const share = (end - start) / target.width;
    frame.element.setAttribute("display", share > 0 ? "inline" : "none");
    if (share <= 0) continue;
    frame.element.setAttribute("x", `${100 * (start - target.start) / target.width}%`);
    frame.element.setAttribute("width", `${100 * share}%`);
    frame.box.setAttribute("opacity", frame.y > target.y ? 0.5 : 1);
    frame.label.setAttribute("display", share * pixels < NARROWEST_NAMED ? "none" : "inline");
    const scoped = frame.label.dataset.name;
    if (scoped) frame.label.textContent = fit(scoped, share * pixels);
  }
}

// A match inside another match is not counted again.
function search(text) {
  let matched = 0;
  let end = 0;
  for (const frame of frames.slice(1)) {
    const found = text && frame.name.includes(text);
    frame.box.setAttribute("fill", found ? "#d98cff" : frame.colour);
    if (found && frame.start >= end) {
      matched += frame.width;
      end = frame.start + frame.width;
    }
  }
  const percent = (100 * matched / frames[0].width).toFixed(2);
  searchLine.textContent = text ? `The frames drawn with "${text}" hold ${percent}%.` : HINT;
}

function ask() {
  const text = prompt("Find frames whose name has:");
  if (text !== null) search(text);
}

if (frames.length) {
  document.documentElement.setAttribute("width", "100%");
  area.style.cursor = searchLine.style.cursor = "pointer";
  for (const frame of frames) {
    frame.element.addEventListener("click", () => zoom(frame));
    frame.element.addEventListener("mouseenter", () => { detailsLine.textContent = frame.details; });
  }
  searchLine.addEventListener("click", ask);
  window.addEventListener("resize", () => zoom(zoomed));
  window.addEventListener("keydown", (event) => {
    if (event.key === "/") {
      event.preventDefault();
      ask();
    } else if (event.key === "Escape") {
      search("");
      zoom(frames[0]);
    }
  });
  search("");
  zoom(zoomed);
  // The outermost frames are at the bottom.
  window.addEventListener("load", () => window.scrollTo(0, document.documentElement.scrollHeight));
}
