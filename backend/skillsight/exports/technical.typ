// Renders the sections of technical_report.py. They are passed as JSON, so no text is parsed as markup.
#import "style.typ": *
#let report = json(bytes(sys.inputs.report))

#set document(title: "Technical report: " + report.title)
#set text(font: fonts, size: 9.5pt, fill: ink)
#set page(paper: "a4", margin: 20mm, footer: context text(size: 8pt, fill: muted)[
  #report.title #if not report.converged [· Not converged] #h(1fr) #counter(page).display("1 of 1", both: true)
])
#show heading: it => block(above: 1.7em, below: 0.9em, sticky: true, text(size: 12pt, fill: accent, it.body))

#text(fill: muted)[Skillsight technical report]
#block(above: 0.8em, text(size: 20pt, weight: "bold", report.title))
#if not report.converged {
  block(fill: rgb("#fde7d0"), inset: 1em, radius: 4pt, width: 100%)[
    *This fit has not converged.* Its numbers may still change.
  ]
}

#let render-block(part) = if "facts" in part {
  let render-fact((label, value)) = [#text(size: 8pt, fill: muted, label) \ #text(size: 11pt, weight: "bold", value)]
  grid(columns: (1fr,) * 4, gutter: 1.1em, ..part.facts.map(render-fact))
} else if "headers" in part {
  table(
    columns: range(part.headers.len()).map(index => if index == part.text_column_count - 1 { 1fr } else { auto }),
    align: (x, _) => if x < part.text_column_count { left } else { right },
    stroke: (_, y) => (bottom: 0.5pt + if y == 0 { muted } else { rule }),
    inset: (x: 0.6em, y: 0.42em),
    table.header(..part.headers.map(strong)),
    ..part.cells,
  )
} else if "code" in part {
  // A wrapped line or a page footer would break the pasted command, so wide text shrinks instead.
  let lines = part.code.split("\n").map(raw)
  let code = layout(size => {
    let factor = calc.min(1, 0.99 * size.width / measure(stack(..lines)).width)
    text(size: factor * 1em, stack(spacing: 0.65em, ..lines))
  })
  block(fill: rgb("#f2f1ec"), inset: 1em, radius: 4pt, width: 100%, breakable: lines.len() > 50, code)
} else {
  par[
    #if "lead" in part { strong(part.lead + ". ") }#part.text
    #if part.at("details", default: "") != "" { linebreak() + text(size: 8pt, fill: muted, part.details) }
  ]
}

#for (title, parts) in report.sections {
  heading(title)
  for part in parts { render-block(part) }
}
