// Draws tracelint's page from the records of html.py.

const SEVERITIES = ["error", "warning", "note"];
const NO_TOOL = "(no tool)";
const CONTEXT = 2; // steps shown on each side of the evidence
const SHORT_RUN = 14; // steps, up to which none is folded
const SHORT_TEXT = 320;
const TOOLS_LISTED = 8;

const { run: runs = [], unreadable = [], loss: losses = [], totals: [totals] = [] } = records;
const rules = new Map(records.rule?.map((rule) => [rule.id, rule]));
const rank = (one) => SEVERITIES.indexOf(one.severity);
const worstFirst = (a, b) => rank(a) - rank(b);
const runsOf = (items) => new Set(items.map((one) => one.run)).size;

for (const run of runs) {
  for (const finding of run.findings) Object.assign(finding, { run, tool: finding.tool || NO_TOOL });
  run.findings.sort(worstFirst);
  run.unchecked = run.unchecked.map((gap) => {
    const [rule, tool, reason, remedy] = gap.map((at) => texts[at]);
    return { run, rule, tool, reason, remedy };
  });
}
const findings = runs.flatMap((run) => run.findings).sort(worstFirst);
const gaps = runs.flatMap((run) => run.unchecked);
const bySeverity = groupBy(findings, (finding) => finding.severity);

function select({ severity, rule, tool, search }, has) {
  const chosen = [];
  for (const run of runs) {
    let shown = run.findings.filter(
      (one) =>
        (!severity || one.severity === severity) &&
        (!rule || one.rule === rule) &&
        (!tool || one.tool === tool),
    );
    if ((severity || rule || tool) && !shown.length) continue;
    if (search && !has(run.id) && !has(run.place) && !run.steps.some((step) => has(step[2]))) {
      const says = (one) =>
        has(one.rule) || has(one.message) || one.marks.some((m) => has(m.label) || has(m.text));
      shown = shown.filter(says);
      if (!shown.length) continue;
    }
    chosen.push({ run, shown, order: shown.length ? rank(shown[0]) : SEVERITIES.length });
  }
  return chosen.sort((a, b) => a.order - b.order);
}

function drawRun({ run, shown }, open) {
  const counts = [...groupBy(shown, (one) => one.severity)].map(([tone, all]) =>
    badge(tone, counted(all.length, tone)),
  );
  const summary = [
    h("b.mono", run.id),
    counts.length ? counts : badge(run.unchecked.length ? "plain" : "good", "no findings"),
    run.unchecked.length && badge("plain", `${number(run.unchecked.length)} unchecked`),
    h("span.gist", shown[0]?.message),
    h("small", run.place),
  ];
  const unchecked = (gap) => h("p", h("small", `Unchecked by ${gap.rule}: ${gap.reason}`));
  const body = () => [
    batched(shown, drawFinding, 10),
    timeline(run, shown),
    batched(run.unchecked, unchecked, 5),
  ];
  return disclosure(summary, body, open);
}

function drawFinding(finding) {
  const rule = rules.get(finding.rule) ?? {};
  const summary = [badge(finding.severity), h("b", finding.message), h("span.mono.soft", finding.rule)];
  const at = `step ${finding.step + 1}, ${finding.place}`;
  const row = disclosure(summary, () =>
    facts({ rule: rule.summary, why: rule.why, instead: rule.instead, at }),
  );
  row.className = `finding ${finding.severity}`;
  return row;
}

function timeline(run, shown) {
  const cited = shown.flatMap(({ marks, severity }) => marks.map((mark) => ({ ...mark, severity })));
  const marks = groupBy(cited, (mark) => mark.step);
  const near = new Set();
  for (const at of marks.keys()) for (let by = -CONTEXT; by <= CONTEXT; by++) near.add(at + by);
  const isFolded = ([at]) => marks.size > 0 && run.length > SHORT_RUN && !near.has(at);
  const parts = [];
  for (const step of run.steps) {
    if (!isFolded(step)) parts.push({ step });
    else parts.at(-1)?.folded?.push(step) ?? parts.push({ folded: [step] });
  }
  const draw = (step) => drawStep(step, marks.get(step[0]) ?? []);
  const drawPart = ({ step, folded }) =>
    step || folded.length === 1
      ? draw(step ?? folded[0])
      : reveal(`⋯ ${counted(folded.length, "step")}`, () => batched(folded, draw));
  const missing = run.length - run.steps.length;
  const leftOut = `${counted(missing, "step")} left out to keep the page small. Check fewer runs to see them.`;
  return h(".timeline", batched(parts, drawPart), missing && h("p.empty", leftOut));
}

function drawStep([at, kind, text, agent], marks) {
  const line = /^(call|result)$/.test(texts[kind]) ? ".mono" : ".prose";
  const labels = (some) =>
    [...groupBy(some, (mark) => mark.label)].map(
      ([label, [{ severity }]]) => label && h(`.label.${severity}`, label),
    );
  const quoting = [
    ...groupBy(
      marks.filter((mark) => mark.span),
      (mark) => mark.text,
    ),
  ];
  const excerpts = quoting.map(([shared, some]) => [
    shortened(
      line,
      texts[shared],
      some.map((mark) => [...mark.span, mark.severity]),
    ),
    labels(some),
  ]);
  return h(
    marks.length ? `.step.evidence.${marks[0].severity}` : ".step",
    h("span", String(at + 1)),
    h("span.kind", texts[kind]),
    h(
      "div",
      texts[agent] && h("small", texts[agent]),
      excerpts.length ? excerpts : shortened(line, texts[text], []),
      labels(marks.filter((mark) => !mark.span)),
    ),
  );
}

/** A long text starts cut to the part round its marks. */
function shortened(selector, text, spans) {
  const letters = [...text];
  const start = spans.length ? Math.min(...spans.map((span) => span[0])) : 0;
  const from = start > SHORT_TEXT / 2 ? start - SHORT_TEXT / 4 : 0;
  const to = Math.max(from + SHORT_TEXT, ...spans.map((span) => span[1] + SHORT_TEXT / 4));
  if (letters.length - (Math.min(to, letters.length) - from) < SHORT_TEXT / 4)
    return h(selector, marked(text, spans));
  const moved = spans.map(([begin, end, tone]) => [begin - from, end - from, tone]);
  const all = link("Show all", () => {
    line.replaceChildren(...marked(text, spans));
    Object.assign(line, { tabIndex: -1 }).focus();
  });
  const part = marked(letters.slice(from, to).join(""), moved);
  const line = h(selector, from && "…", part, to < letters.length && "…", all);
  return line;
}

function overview(show) {
  const most = (groups) => groups.reduce((largest, group) => Math.max(largest, group.length), 0);
  const ranked = (keyOf) =>
    [...groupBy(findings, keyOf).values()].sort((a, b) => worstFirst(a[0], b[0]) || b.length - a.length);
  const bar = (group, largest) => {
    const parts = [...groupBy(group, (one) => one.severity)];
    const title = parts.map(([tone, all]) => counted(all.length, tone)).join(", ");
    const drawn = parts.map(([tone, all]) => h(`i.${tone}`, { "--share": all.length / largest }));
    return [number(group.length), h("span.bar", { role: "img", title }, drawn)];
  };
  const byRule = ranked((one) => `${one.severity} ${one.rule}`);
  const ruleRows = byRule.map((group) => {
    const [{ severity, rule }] = group;
    const name = [
      link(h("span.mono", rule), () => show({ rule, severity })),
      h(".wide", h("small", rules.get(rule)?.summary)),
    ];
    return [name, badge(severity), number(runsOf(group)), bar(group, most(byRule))];
  });
  const byTool = ranked((one) => one.tool);
  const listed = byTool.slice(0, Math.max(TOOLS_LISTED, byRule.length));
  const toolRows = listed.map((group) => [
    link(h("span.mono", group[0].tool), () => show({ tool: group[0].tool })),
    bar(group, most(listed)),
  ]);
  const rest = byTool.length - listed.length;
  if (rest) toolRows.push([h("small", `and ${number(rest)} more, in the tool filter`), ""]);
  return h(
    ".columns",
    table(["Rule", "Severity", "#Runs", "#Findings"], ruleRows),
    table(["Tool", "#Findings"], toolRows),
  );
}

function drawGaps(group) {
  const names = (key) => [...new Set(group.map((gap) => gap[key]))].filter(Boolean);
  const some = (all) =>
    all.slice(0, 20).join(", ") + (all.length > 20 ? ` and ${number(all.length - 20)} more` : "");
  const reason = group[0].reason + (names("reason").length > 1 ? ", and the like" : "");
  const about = { fix: group[0].remedy, rules: some(names("rule")), tools: some(names("tool")) };
  return h(".padded", h("h3", reason, " ", badge("plain", counted(runsOf(group), "run"))), facts(about));
}

function headline() {
  const worst = ["error", "warning"].find((severity) => bySeverity.has(severity));
  if (!totals) return ["error", "This check did not finish"];
  if (!runs.length) return ["error", "No run was checked"];
  if (!worst)
    return ["plain", `No errors in ${counted(runs.length, unreadable.length ? "readable run" : "run")}`];
  const found = bySeverity.get(worst);
  const some = runsOf(found) < runs.length ? `${number(runsOf(found))} of ` : "";
  return ["plain", `${counted(found.length, worst)} in ${some}${counted(runs.length, "run")}`];
}

const names = (key) => [...new Set(findings.map((finding) => finding[key]))].sort();
const menus = { severity: SEVERITIES, rule: names("rule"), tool: names("tool") };
const explore = explorer({ noun: "run", total: runs.length, menus, select, draw: drawRun });
const remedies = [...groupBy(gaps, (gap) => gap.remedy).values()].map((group) => [runsOf(group), group]);
const calls = runs.reduce((sum, run) => sum + run.calls, 0);

drawPage(
  ...headline(),
  [
    `Checked ${counted(runs.length, "run")} with ${counted(calls, "tool call")}.`,
    totals?.ignored && ` Findings ignored: ${number(totals.ignored)}.`,
    totals?.accepted && ` Findings in the baseline: ${number(totals.accepted)}.`,
  ],
  unreadable.length &&
    notice(
      "error",
      h("a", { href: "#unreadable-input" }, counted(unreadable.length, "problem")),
      " with the input. What could not be read was not checked.",
    ),
  batched(losses, (loss) => notice("error", loss), 3),
  h(
    ".tiles",
    SEVERITIES.map((severity) => {
      const found = bySeverity.get(severity) ?? [];
      const label = `${severity[0].toUpperCase()}${severity.slice(1)}s`;
      return tile(
        found.length ? severity : "plain",
        label,
        number(found.length),
        h("small", `in ${counted(runsOf(found), "run")}`),
      );
    }),
    tile("plain", "Unchecked", number(gaps.length), h("small", `in ${counted(runsOf(gaps), "run")}`)),
  ),
  findings.length && section("Findings", "", overview(explore.show)),
  runs.length && section("Runs", "", explore.nodes),
  gaps.length &&
    section(
      "Unchecked",
      "What the rules could not judge, by the fix that would let them.",
      h(
        ".card.rows",
        batched(
          remedies.sort((a, b) => b[0] - a[0]),
          ([, group]) => drawGaps(group),
          10,
        ),
      ),
    ),
  unreadable.length &&
    section(
      "Unreadable input",
      "",
      h(
        ".card.rows",
        batched(unreadable, (text) => h(".empty.mono", text)),
      ),
    ),
);
