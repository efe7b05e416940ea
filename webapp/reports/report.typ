#import "style.typ": *
#show: styled
#let data = json("content.json")
#let notice(body) = block(width: 100%, inset: 8pt, radius: 3pt, fill: rgb("#fdf4de"), body)
#let facts(pairs) = grid(
  columns: (1fr, 1fr, 1fr), gutter: 9pt,
  ..pairs.map(((name, value)) => block(breakable: false)[#small(name) \ #value]),
)
#let limit-of(m) = if m.is_below_limit { text(fill: alarm)[Below #m.limit] } else { m.limit }

// Without the time of its download, a signed report is the same file every time.
#set document(title: data.title + ", " + data.accession, date: none)
#set page(
  paper: "a4", margin: (x: 18mm, top: 24mm, bottom: 22mm),
  header: grid(columns: (1fr, auto), gutter: 16pt, text(size: 7.5pt, strong(data.accession)), small(data.version)),
  footer: context small[For research use only #h(1fr) Page #counter(page).display("1 of 1", both: true)],
)

#block(width: 100%, stroke: (bottom: 1pt + accent), inset: (bottom: 9pt), grid(
  columns: (1fr, auto), gutter: 16pt, align: horizon,
  [#text(size: 12pt, weight: "bold", fill: accent, data.clinic) #for line in data.letterhead [\ #small(line)]],
  if data.logo != none { image(data.logo.file, width: data.logo.width * 1mm, alt: "The clinic's logo") },
))

#text(size: 17pt, weight: "bold", data.title)
#if data.standing != "" { notice(strong(data.standing)) }
#facts(data.identity)

#let headline = data.summary.filter(m => m.headline)
#if headline.len() > 0 [
  = Result
  #grid(
    columns: (1fr,) * calc.min(4, headline.len()), gutter: 6pt, inset: 7pt, fill: rgb("#f1f5f7"),
    ..headline.map(m => {
      set block(spacing: 6pt)
      block(small(m.title))
      block[#text(size: if m.is_number { 16pt } else { 10.5pt }, weight: "bold", m.number) #m.unit]
      if m.interval != "" { block(small[95% interval #m.interval]) }
      if m.is_below_limit { block(text(size: 7.5pt, fill: alarm)[Below the reference limit of #m.limit]) }
      else if m.limit != "" { block(small[Reference limit #m.limit]) }
      if m.is_withheld { block(small(m.note)) }
    }),
  )
]

#if data.warnings.len() > 0 [
  = Warnings
  #notice(list(..data.warnings))
]

// It stands under the result, and the measurements always follow it, so it is never alone on a page.
#block(width: 100%, above: 12pt, inset: 8pt, radius: 3pt, stroke: 0.5pt + muted, breakable: false, sticky: true)[
  #strong(data.signature.first())
  #for line in data.signature.slice(1) [\ #text(size: 7pt, fill: muted, line)]
]

= Measurements
#let has-limits = data.summary.any(m => m.limit != "")
#let has-intervals = data.summary.any(m => m.interval != "")
#table(
  columns: (1fr, 34mm, if has-intervals { 32mm } else { 0mm }, if has-limits { 30mm } else { 0mm }), align: (left, right, right, right),
  table.header(..("Measurement", "Value", if has-intervals { "95% interval" } else { "" }, if has-limits { "Reference limit" } else { "" }).map(small)),
  ..data.summary.map(m => (
    [#if m.headline { strong(m.title) } else { m.title } #if m.note != "" [\ #small(m.note)]],
    if m.headline { strong(m.value) } else { m.value },
    m.interval,
    limit-of(m),
  ).map(table.cell.with(breakable: false))).flatten(),
)

#for shown in data.tables [
  = #shown.title
  #if shown.caption != "" { block(sticky: true, small(shown.caption)) }
  #for part in shown.parts { data-table(part) }
]

// Rows of a grid cannot hold on to a heading, so each row is a block of its own.
#let gallery(rows) = for row in rows {
  block(breakable: false, below: 12pt, grid(
    columns: if row.first().is_wide { 1fr } else { (1fr, 1fr) }, gutter: 12pt,
    ..row.map(figure => [
      #block(below: 5pt, strong(figure.title))
      #image(figure.file, width: 100%, height: figure.height * 1mm, fit: "contain", alt: figure.title)
      #block(above: 5pt, small(figure.caption))
    ]),
  ))
}

#if data.charts.len() > 0 [
  = Charts
  #gallery(data.charts)
]

#if data.pictures.len() > 0 [
  = Pictures
  #if data.legend.len() > 0 {
    let entry(label) = box[#box(circle(radius: 3pt, fill: rgb(label.colour))) #small(label.title)]
    block(sticky: true, data.legend.map(entry).join([ #h(6pt)]))
  }
  #gallery(data.pictures)
]

#if data.notes.len() > 0 [
  = How to read this report
  #list(..data.notes)
]

= Method
#facts(data.method)

= Files
#small(data.files.join(" · "))

= Versions
#table(
  columns: (auto, 1fr, 1fr, 2fr),
  table.header(..("Version", "Status", "Made", "Signed by").map(small)),
  ..data.versions.flatten(),
)
