// The winner's place under the device's limits on arithmetic and on memory traffic.
"use strict";

const hasRoofline = (study) => study.costs[0]?.flops > 0 && study.costs[0].bytes > 0;

function drawRoofline(parent, study, points) {
  const roof = study.roof;
  const ridge = roof && roof.gflops / roof.gbs;
  const intensities = [...points.map((point) => point.intensity), ...(roof ? [ridge] : [])];
  const [least, most] = [Math.min(...intensities) / 3, Math.max(...intensities) * 3];
  const rates = [...points.map((point) => point.gflops), ...(roof ? [least * roof.gbs, roof.gflops] : [])];
  const chart = addChart(parent, {
    x: logScale(least, most, formatShort),
    xTitle: "arithmetic intensity, FLOP per byte (log scale)",
    y: logScale(Math.min(...rates) / 1.2, Math.max(...rates) * 1.4, formatShort),
    yTitle: "GFLOP/s (log scale)",
    height: 290,
    description: "The rate of arithmetic against arithmetic intensity",
  });
  const place = (point) => [chart.x(point.intensity), chart.y(point.gflops)];
  function named(wanted, shape, colour, name) {
    const point = points.find(({row}) => row === wanted);
    if (!point) return null;
    const rate = `${formatNumber(point.gflops)} GFLOP/s at ${formatNumber(point.intensity)} FLOP per byte`;
    return mark(shape, colour, ...place(point), `${name}: ${rate}`);
  }
  chart.draw(
    cloud(points.length, (index) => place(points[index])[0], (index) => place(points[index])[1]),
    roof && curve("main", [least, ridge,
      most].map((intensity) => place({intensity, gflops: Math.min(roof.gflops, intensity * roof.gbs)}))),
    named(study.baseline.row, "square", "plain", study.baselineName),
    named(0, "diamond", "best", "winner"),
  );
  add(parent, legend([
    ["diamond", "best", "winner"],
    ...(study.baselineScore ? [["square", "plain", study.baselineName]] : []),
    ["square", "cloud", study.ranked > points.length ? "a sample of the others" : "the others"],
    ...(roof
        ? [["dash", "main", `${formatNumber(roof.gbs, 4)} GB/s, ${formatNumber(roof.gflops, 4)} GFLOP/s`]]
        : []),
  ]));
}

function describePlace(roof, {flops, bytes, gflops, gbs, intensity}) {
  const reached =
    [flops && `${formatNumber(gflops)} GFLOP/s`, bytes && `${formatNumber(gbs)} GB/s`].filter(Boolean);
  const sentence = [
    "The winner reaches ", strong(reached.join(" and ")),
    flops > 0 && bytes > 0 && `, at ${formatNumber(intensity)} FLOP per byte`, ". "
  ];
  if (!roof) return sentence;
  const [arithmetic, memory] = [gflops / roof.gflops, gbs / roof.gbs];
  const share = Math.max(arithmetic, memory);
  return [
    sentence,
    "That is ",
    strong(formatShare(share)),
    ` of the roof, which here is ${memory > arithmetic ? "memory bandwidth" : "arithmetic"}. `,
    share > 1 && "Above the roof, the data fits in a cache or the template overstates the cost.",
  ];
}

function showRoofline(parent, study) {
  const points = study.costs.map((cost) => ({
    ...cost,
    intensity: cost.flops / cost.bytes,
    gflops: cost.flops / study.time[cost.row] / 1e6,
    gbs: cost.bytes / study.time[cost.row] / 1e6,
  }));
  const winner = points[0];
  if (!winner)
    return add(parent, paragraph("There is no roofline: the template's cost terms have no value here."),
      note(study.costError));
  const needs = [
    " A roofline needs ", code("flops"), " and ", code("global_bytes"), " in the ", code("cost"),
    " of the template's stages."
  ];
  if (!winner.flops && !winner.bytes)
    return add(parent, paragraph("The template does not say what the kernel costs.", needs));
  add(parent, paragraph(describePlace(study.roof, winner)));
  if (hasRoofline(study))
    drawRoofline(parent, study, points.filter((point) => point.flops && point.bytes));
  else
    add(parent, note(needs));
  if (!study.roof)
    return add(parent,
      note(
        "There is no roof: this device's rates are unknown. ", code("ktune calibrate"), " measures them."));
  const source = study.roof.calibrated ? "as calibrated on the device" : "the device's nominal peak";
  return add(parent,
    note(`The roof is ${source}, in fp32 without tensor cores. `,
      `FLOPs and bytes are the template's figures, not counters.`));
}
