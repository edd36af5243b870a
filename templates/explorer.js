(() => {
  const form = document.getElementById("explorer");
  const curves = JSON.parse(form.dataset.curves);
  const { model, point, typed, cost, worth } = form.elements;
  const count = (x) => x.toLocaleString("en-US", Math.abs(x) < 100 && Math.abs(x - Math.round(x)) >= 1e-9
    ? { minimumSignificantDigits: 3, maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  const share = (part, whole) => {
    if (!whole) return "n/a";
    const x = (part / whole) * 100, gap = Math.min(x, 100 - x);
    return x.toFixed(gap > 1e-7 && gap < 0.5 ? 1 - Math.floor(Math.log10(gap)) : 1) + "%";
  };

  function show() {
    const curve = curves[model.selectedIndex], at = point.valueAsNumber;
    const tp = curve.tp[at], fp = curve.fp[at], all = curve.p + curve.n, flagged = tp + fp;
    // A thousand rows reads best, unless it would round the flags away.
    const base = tp && (1000 * tp) / all < 5 ? all : 1000;
    const [some, right] = [flagged, tp].map((x) => (base === all ? x : Math.round((base * x) / all)));
    const verb = (x) => `${count(x)} ${x === 1 ? "is" : "are"}`;
    const priced = cost.valueAsNumber >= 0 && worth.valueAsNumber >= 0;
    const texts = {
      threshold: String(curve.t[at]),
      nearest: typed.value === "" || typed.valueAsNumber === curve.t[at] ? "" : `(the nearest to ${typed.value} that this page holds)`,
      sentence: flagged
        ? `Of ${count(base)} ${form.dataset.units}, ${some ? verb(some) : "under 1 is"} flagged and ${verb(right).replace(" ", " of those ")} right.`
        : "No row is flagged.",
      flagged: share(flagged, all), precision: share(tp, flagged), recall: share(tp, curve.p),
      tp: count(tp), fp: count(fp), fn: count(Math.max(curve.p - tp, 0)), tn: count(Math.max(curve.n - fp, 0)),
      net: priced ? count(worth.valueAsNumber * tp - cost.valueAsNumber * flagged) : "enter cost and value",
    };
    for (const field of form.querySelectorAll("[data-shows]")) field.textContent = texts[field.dataset.shows];
    point.setAttribute("aria-valuetext", texts.threshold);
  }

  const nearest = (values, aim) => values.reduce((best, x, at) => (Math.abs(x - aim) < Math.abs(values[best] - aim) ? at : best), 0);
  const flaggedCounts = (curve) => curve.tp.map((tp, at) => tp + curve.fp[at]);
  let shown; // the curve that the slider runs over

  function moveTo(at) {
    shown = curves[model.selectedIndex];
    point.max = shown.t.length - 1;
    // The arrows move by about a hundredth of the thresholds' range.
    typed.step = Number(`1e${Math.round(Math.log10(Math.abs(shown.t.at(-1) - shown.t[0]) || 1)) - 2}`);
    point.value = at;
  }

  function update(field) {
    const curve = curves[model.selectedIndex];
    if (field === model && !("oneScale" in form.dataset)) {
      // A threshold would mean something else on another scale, so as many rows stay flagged.
      moveTo(nearest(flaggedCounts(curve), flaggedCounts(shown)[point.valueAsNumber]));
      field = point;
    } else if (field === model || (field === typed && typed.value !== "")) {
      moveTo(nearest(curve.t, typed.value === "" ? shown.t[point.valueAsNumber] : typed.valueAsNumber));
    }
    if (field === point) typed.value = curve.t[point.valueAsNumber];
    show();
  }

  form.addEventListener("input", (event) => update(event.target));
  form.addEventListener("submit", (event) => event.preventDefault());
  // After Back, WebKit fills the fields in again once this script has run, and sends no input event.
  addEventListener("pageshow", () => setTimeout(() => {
    moveTo(nearest(curves[model.selectedIndex].t, typed.value === "" ? shown.t[point.valueAsNumber] : typed.valueAsNumber));
    show();
  }));
  moveTo(curves[model.selectedIndex].start);
  update(point);
  form.hidden = false;
})();
