// Renders one page for each report. Reports are passed as JSON, so no text is parsed as markup.
#let reports = json(bytes(sys.inputs.reports))
#set text(size: float(sys.inputs.size) * 1pt)

#import "style.typ": *
#let status-styles = (
  "mastered": (label: "Mastered", symbol: "✓", color: rgb("#0b6b55"), background: rgb("#d9f1e7")),
  "not yet": (label: "Not yet", symbol: "○", color: rgb("#9c4306"), background: rgb("#fde7d0")),
  "unsure": (label: "Unsure", symbol: "?", color: rgb("#55507d"), background: rgb("#eceaf5")),
  "not assessed": (label: "Not assessed", symbol: "–", color: muted, background: rgb("#f2f1ec")),
)
#let score-styles = (
  "right": ("✓", status-styles.mastered.color),
  "partly right": ("½", status-styles.unsure.color),
  "wrong": ("✗", status-styles.at("not yet").color),
)

#set document(title: reports.first().title)
#set page(paper: "a4", margin: (x: 17mm, y: 16mm))
#set text(font: fonts, fill: ink)
#set par(leading: 0.55em, spacing: 0.9em, linebreaks: "simple")

// Typst bundles this font, so the symbols render on every machine.
#let render-symbol(glyph, color) = text(font: "DejaVu Sans Mono", fill: color, size: 1.15em, glyph)
#let strong(body) = text(weight: "bold", body)
#let small(body) = text(size: 0.86em, fill: muted, body)
#let join-lines(..parts) = parts.pos().filter(part => part != none).join(linebreak())
#let render-heading(title) = block(above: 1.6em, below: 0.8em, sticky: true, text(size: 1.1em, strong(title)))

#let render-badge(call) = {
  let style = status-styles.at(call)
  set text(size: 0.9em, fill: style.color, weight: "bold")
  box(fill: style.background, radius: 1em, inset: (x: 0.7em), outset: (y: 0.45em))[#render-symbol(style.symbol, style.color) #style.label]
}

// The same geometry as frontend/skillsight_frontend/sparklines.py: a dot for each quiz, dashed up to now.
#let render-trend(skill, timeline) = if skill.trend.len() > 0 {
  let (width, height) = (5.5em, 1.3em)
  let color = status-styles.at(skill.call).color
  let points = skill.trend.pairs().map(((quiz, probability)) => (width * timeline.at(quiz), height * (1 - probability)))
  box(width: width, height: height, outset: 0.3em, radius: 0.3em, fill: rgb("#f7f6f2"), {
    place(curve(stroke: 0.9pt + color, curve.move(points.first()), ..points.slice(1).map(curve.line)))
    place(line(start: points.last(), end: (width, height * (1 - skill.probability)), stroke: (paint: color, thickness: 0.6pt, dash: "dotted")))
    for (x, y) in points { place(dx: x - 1.4pt, dy: y - 1.4pt, circle(radius: 1.4pt, fill: color)) }
  })
}

#let render-skill-row(skill, timeline) = (
  join-lines(strong(skill.skill), if skill.description != none { small(skill.description) }),
  render-badge(skill.call),
  skill.chance,
  if timeline.len() > 0 { render-trend(skill, timeline) },
  text(size: 0.86em, join-lines(
    if skill.last_assessed != none { text(fill: muted, skill.last_assessed) },
    ..skill.evidence,
    if skill.progress != none { text(fill: accent, skill.progress) },
  )),
)

#let render-question(question) = par(hanging-indent: 1.3em, spacing: 0.65em)[#render-symbol(..score-styles.at(question.mark))#h(0.6em)#question.text]

#let render-report(report) = {
  text(fill: accent, strong(report.title))
  block(above: 1em, text(size: 2.1em, strong(report.name)))
  if report.details != "" { block(above: 0.9em, text(fill: muted, report.details)) }
  block(above: 1.2em, width: 100%, inset: 0.9em, radius: 6pt, fill: rgb("#eceefb"), report.headline)
  if report.warning != none {
    block(width: 100%, inset: 0.9em, radius: 6pt, stroke: status-styles.at("not yet").color, strong(report.warning))
  }
  let has-trends = report.timeline.len() > 0
  let is-compact = report.skills.len() > if has-trends { 6 } else { 12 }
  block(above: 1.2em, table(
    columns: (if has-trends { 7fr } else { 5fr }, 8.2em, 4.2em, if has-trends { 7em } else { 0em }, if is-compact { 9fr } else { 6fr }),
    align: (left, left, right, right, left),
    inset: (x, _) => (left: if x == 4 { 1.4em } else { 0em }, right: if x == 0 { 1em } else { 0em }, y: if is-compact and has-trends { 0.7em } else if is-compact { 0.5em } else { 0.8em }),
    stroke: (_, _) => (bottom: 0.6pt + rule),
    table.header(..("Skill", "Where you are", "Chance", if has-trends { "Over time" } else { "" }, "Your answers").map(small)),
    ..report.skills.map(skill => render-skill-row(skill, report.timeline)).flatten(),
  ))
  if report.next_steps.len() > 0 {
    render-heading("What to do next")
    show regex("https?://[^\\s]*[^\\s.,;)]"): url => text(fill: accent, link(url.text, url))
    for step in report.next_steps { par[#strong(step.skill + ":") #step.text] }
  }
  if report.questions.len() > 0 {
    render-heading("The questions" + if report.questions_quiz != none { " of “" + report.questions_quiz + "”" })
    let question-columns = report.questions.chunks(calc.ceil(report.questions.len() / 2))
    let render-column(questions) = questions.map(render-question).join()
    text(size: 0.86em, grid(columns: (1fr, 1fr), column-gutter: 1.5em, ..question-columns.map(render-column)))
  }
  render-heading("How to read this")
  for note in report.notes { par(small(note)) }
}

#for report in reports { page(render-report(report)) }
