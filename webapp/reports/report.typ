#let data = json("content.json")
#let (ink, muted, rule, accent) = ("#17232e", "#566573", "#dfe5ea", "#0b6b78").map(rgb)
#let small(body) = text(size: 7.5pt, fill: muted, body)
#let notice(body) = block(width: 100%, inset: 8pt, radius: 3pt, fill: rgb("#fdf4de"), body)
#let facts(pairs) = grid(
  columns: (1fr, 1fr, 1fr), gutter: 9pt,
  ..pairs.map(((name, value)) => [#small(name) \ #value]),
)

#set document(title: data.title + ", " + data.accession)
#set text(font: "DejaVu Sans", size: 8.5pt, fill: ink)
#set page(
  paper: "a4", margin: (x: 18mm, y: 22mm),
  header: [#strong(data.accession) #h(1fr) #data.version],
  footer: context small[For research use only #h(1fr) Page #counter(page).display("1 of 1", both: true)],
)
#set table(stroke: (_, _) => (bottom: 0.5pt + rule), inset: (x: 4pt, y: 4.5pt))
#show heading: set text(size: 10.5pt, fill: accent)
#show heading: set block(above: 16pt, below: 8pt)

#text(size: 18pt, weight: "bold", data.title)
#if data.standing != "" { notice(strong(data.standing)) }
#facts(data.identity)

= Results
#let has-limits = data.summary.any(m => m.limit != "")
#table(
  columns: (1fr, auto, auto, auto), align: (left, right, right, right),
  table.header(..("Measurement", "Value", "95% interval", if has-limits { "Reference limit" } else { "" }).map(small)),
  ..data.summary.map(m => (
    [#if m.headline { strong(m.title) } else { m.title } #if m.note != "" [\ #small(m.note)]],
    if m.headline { strong(m.value) } else { m.value },
    [#h(8pt) #m.interval],
    m.limit,
  )).flatten(),
)

#if data.warnings.len() > 0 [
  = Warnings
  #notice(list(..data.warnings))
]

#for shown in data.tables [
  = #shown.title
  #table(columns: shown.header.len(), table.header(..shown.header.map(small)), ..shown.cells)
]

#if data.figures.len() > 0 [
  = Charts and pictures
  #if data.is_corrected { block(sticky: true, small[Charts follow the reviewer's corrections. Pictures show the machine's answer.]) }
  #grid(
    columns: (1fr, 1fr), gutter: 12pt,
    ..data.figures.map(figure => grid.cell(colspan: figure.columns, block(breakable: false)[
      #strong(figure.title)
      #image(figure.file, width: 100%, height: 56mm, fit: "contain", alt: figure.title)
      #small(figure.caption)
    ])),
  )
]

#if data.notes.len() > 0 [
  = How to read this report
  #list(..data.notes)
]

= Method
#facts(data.method)

= Versions
#table(
  columns: (auto, 1fr, 1fr, 1fr),
  table.header(..("Version", "Status", "Made", "Signed by").map(small)),
  ..data.versions.flatten(),
)

= Signature
#block(breakable: false)[
  #strong(data.signature.first())
  #for line in data.signature.slice(1) [\ #small(line)]
]
