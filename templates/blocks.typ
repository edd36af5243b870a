#let quiet = rgb("#59626c")
#let rule = 0.4pt + rgb("#cfd4d9")
#let tones = ("good": rgb("#186a3b"), "care": rgb("#8a5300"), "bad": rgb("#b3261e"))
#let toned(tone, body) = if tone == "" { body } else { text(fill: tones.at(tone), weight: "semibold", body) }
#let small(body) = text(size: 8.8pt, fill: quiet, body)
#let linked(section, body) = if report.sections.any(it => it.id == section and it.id != "summary") { link(label(section), body) } else { body }
#let minor(body) = block(sticky: true, above: 14pt, below: 6pt, text(weight: "semibold", body))

#let spans(items) = for span in items {
  let drawn = span.formula
  let body = if drawn != none { box(baseline: drawn.depth * 1em, image(bytes(drawn.svg), height: drawn.height * 1em, alt: span.text)) }
    else if span.code { raw(span.text) } else { span.text }
  if span.emphasis { body = emph(body) }
  if span.strong { body = strong(body) }
  if span.link != "" { link(span.link, underline(body)) } else { body }
}

#let show-text(it) = {
  let body = spans(it.spans)
  if it.role == "heading" { minor(body) }
  else if it.role == "small" { par(small(body)) }
  else if it.role == "formula" { align(center, body) }
  else if it.role == "code" { raw(it.spans.first().text, block: true) }
  else if it.role == "item" { block(spacing: 6pt, inset: (left: it.depth * 12pt), list(marker: it.marker, text(9.8pt, body))) }
  else { par(body) }
}

#let show-table(it, section, accent) = {
  let kinds = it.align.clusters()
  let size = if kinds.len() > 11 { 7.3pt } else { 9.2pt }
  let cell(found, kind) = {
    // No-break spaces keep a number or an interval on one line.
    let whole(words) = if kind == "n" { words.replace(" ", "\u{a0}") } else { words }
    if found.trend.len() > 1 {
      let points = found.trend.enumerate().map(((x, y)) => (x * 36pt / (found.trend.len() - 1), (1 - y) * 10pt))
      box(width: 40pt, height: 10pt, baseline: 2pt, place(curve(stroke: 0.7pt + accent, curve.move(points.first()), ..points.map(point => curve.line(point)))))
    }
    // A repeated name stays, faintly, since the table may go on over the page.
    if not found.ditto { linked(found.section, toned(found.tone, whole(found.text))) } else if found.text.len() < 24 { text(fill: quiet, found.text) }
    for line in found.note.split(" · ").filter(line => line != "") {
      linebreak()
      text(size: 0.87em, fill: quiet, whole(line))
    }
  }
  let build(gap, columns) = table(
    columns: columns,
    align: (x, y) => (if kinds.at(x) == "n" { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, _) => (left: if x == 0 { 0pt } else { gap }, right: if x + 1 == kinds.len() { 0pt } else { gap }, y: 0.42em),
    stroke: (_, y) => (bottom: if y == 0 { 0.6pt } else { rule }),
    table.header(..it.header.map(title => text(size: 0.93em, weight: "semibold", title))),
    ..it.rows.map(row => row.zip(kinds).map(((found, kind)) => table.cell(
      fill: if found.shade > 0 { rgb("#0072b2").lighten(100% - found.shade * 45%) },
      breakable: false, cell(found, kind),
    ))).flatten(),
  )
  let has-tall-rows = "p" in kinds or it.rows.flatten().any(found => found.note != "")
  block(breakable: it.rows.len() > if has-tall-rows { 8 } else { 16 }, above: 14pt, below: 14pt, {
    if it.caption not in ("", section.title) { minor(it.caption) }
    block(spacing: 6pt, layout(page => {
      set text(size: size, number-width: "tabular")
      set par(leading: 0.45em)
      let widest = page.width * if kinds.len() < 4 { 0.34 } else if "p" in kinds or kinds.len() > 8 { 0.22 } else if kinds.len() > 6 { 0.27 } else { 0.34 }
      let width(x) = calc.max(0pt, ..it.rows.map(row => measure(cell(row.at(x), "l")).width))
      let columns = kinds.enumerate().map(((x, kind)) => {
        let most = if x > 0 and "p" in kinds { calc.min(widest, 0.2 * page.width) } else { widest }
        if kind == "p" { 1fr } else if kind == "l" and width(x) > most { most } else { auto }
      })
      if "p" in kinds {
        build(5pt, columns)
      } else {
        // Spare width goes evenly between the columns, up to a point.
        let spare = (page.width - 1pt - measure(build(0pt, columns)).width) / calc.max(2 * kinds.len() - 2, 1)
        let gap = calc.clamp(spare / 1pt, if kinds.len() > 11 { 1.5 } else { 3 }, 44) * 1pt
        build(gap, columns.enumerate().map(((x, own)) => if own == auto { own } else { own + gap * if x == 0 { 1 } else { 2 } }))
      }
    }))
    if it.note != "" { par(leading: 0.5em, small(it.note)) }
  })
}

#let show-figures(it) = {
  let picture(chart) = image(chart.file, width: 100%, alt: chart.title + ". " + chart.caption)
  let caption(chart) = par(leading: 0.5em, small(chart.caption))
  let two(..cells) = block(breakable: false, above: 14pt, below: 14pt, grid(columns: (1fr, 1fr), column-gutter: 20pt, ..cells))
  for pair in it.charts.chunks(2) {
    let first = pair.first()
    if first.own {
      layout(page => {
        let natural = if first.width == none { measure(image(first.file)).width } else { first.width * 0.75pt }
        image(first.file, width: calc.min(page.width, natural), alt: first.title)
      })
    } else if pair.len() == 1 {
      two({ minor(first.title); picture(first) }, pad(top: 18pt, right: 30pt, caption(first)))
    } else {
      two(..pair.map(chart => { minor(chart.title); block(spacing: 5pt, picture(chart)); caption(chart) }))
    }
  }
}

#let show-alerts(it) = block(
  width: 100%, inset: 7pt, spacing: 9pt,
  fill: rgb(("bad": "#fdf0ee", "care": "#fdf6e9").at(it.items.first().tone, default: "#f5f7f9")),
  for alert in it.items {
    set text(9.8pt)
    block(spacing: 6pt, breakable: false, grid(
      columns: (54pt, 1fr),
      text(weight: "semibold", toned(alert.tone, alert.label)),
      linked(alert.section)[#alert.text #text(weight: "semibold", alert.next_step)],
    ))
  },
)

#let show-claim(it) = text(weight: "semibold", toned(it.tone)[#text(0.85em, it.sign) #it.text])

// Each card has a line of its own, so that its chart is large enough to read.
#let show-questions(it) = {
  set par(leading: 0.5em)
  for card in it.cards {
    block(breakable: false, width: 100%, stroke: (top: rule), inset: (top: 7pt), spacing: 7pt, grid(
      columns: (1fr, if it.cards.len() < 3 { 88mm } else { 74mm }), column-gutter: 16pt,
      [#linked(card.section, text(12pt, show-claim(card.claim))) #parbreak() #card.text #text(weight: "semibold", card.next_step)],
      image(card.chart.file, width: 100%, alt: card.chart.title + ". " + card.text),
    ))
  }
  if it.rows.len() > 0 {
    set text(9.8pt)
    block(spacing: 8pt, table(
      columns: (29%, 23%, 1fr), align: left,
      inset: (x, _) => (left: 0pt, right: if x == 2 { 0pt } else { 7pt }, y: 3.8pt), stroke: (y: rule, x: none),
      ..it.rows.map(row => (linked(row.section, row.question), show-claim(row.answer), small(row.evidence))).flatten(),
    ))
  }
}

#let show-section(section, accent) = {
  if section.id == "summary" {
    if section.stamp != none {
      let fill = ("bad": "#fdf0ee", "care": "#fdf6e9", "good": "#e9f5ed").at(section.stamp.tone, default: "#f5f7f9")
      block(above: 12pt, below: 0pt, inset: 5pt, radius: 2pt, fill: rgb(fill), show-claim(section.stamp))
    }
    block(above: 10pt, below: 10pt, par(leading: 0.45em, text(16pt, weight: "semibold", toned(section.tone, section.lead))))
  } else if section.title != "" {
    [#heading(section.title)#label(section.id)]
    if section.lead != "" { block(sticky: section.blocks.len() > 0, text(11.3pt, section.lead)) }
  }
  for it in section.blocks {
    if it.kind == "text" { show-text(it) }
    if it.kind == "table" { show-table(it, section, accent) }
    if it.kind == "figures" { show-figures(it) }
    if it.kind == "alerts" { show-alerts(it) }
    if it.kind == "questions" { show-questions(it) }
  }
}

// A first screen that is a little too long for page 1 is set smaller. A far longer one flows on.
#let on-one-page(body) = layout(page => {
  let room = page.height - 22mm  // less the header
  let fits(zoom) = measure(body, width: page.width / zoom).height * zoom <= room
  let zoom = (1, 0.95, 0.9, 0.85, 0.8, 0.75).find(fits)
  if zoom in (1, none) { body } else {
    block(above: 12pt, width: 100%, place(scale(zoom * 100%, origin: top + left, block(width: page.width / zoom, body))) + v(measure(body, width: page.width / zoom).height * zoom))
  }
})
