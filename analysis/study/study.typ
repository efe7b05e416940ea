#import "style.typ": *
#show: styled
#let data = json("content.json")

#set document(title: data.title)
#set page(
  paper: "a4", margin: (x: 15mm, y: 20mm),
  footer: context small[For research use only #h(1fr) Page #counter(page).display("1 of 1", both: true)],
)
#show table: set text(size: 7pt)
#show heading.where(level: 1): set text(size: 12pt, fill: accent)
#show heading.where(level: 2): set text(size: 9pt, fill: ink)

#text(size: 18pt, weight: "bold", data.title)

#data.subtitle

#let well(one) = if one == none { [] } else { table.cell(fill: rgb(one.fill), text(fill: rgb(one.ink), one.text)) }

#for section in data.sections [
  = #section.title
  #for note in section.notes { block(sticky: true, small(note)) }
  #grid(
    columns: (1fr, 1fr), gutter: 12pt,
    ..section.figures.map(figure => block(breakable: false)[
      #strong(figure.title)
      #image(figure.file, width: 100%, height: 52mm, fit: "contain", alt: figure.title)
      #small(figure.caption)
    ]),
  )
  #for plate in section.heat_maps {
    block(breakable: false)[
      == #plate.title
      #show table: set text(size: if plate.columns.len() > 12 { 4.5pt } else { 7pt })
      #table(
        columns: (auto, ..plate.columns.map(_ => 1fr)), align: center, stroke: 0.5pt + rule, inset: (x: 1.5pt, y: 4pt),
        [], ..plate.columns.map(str),
        ..plate.rows.pairs().map(((letter, wells)) => (letter, ..wells.map(well))).flatten(),
      )
    ]
  }
  #for shown in section.tables [
    == #shown.title
    #if shown.caption != "" { block(sticky: true, small(shown.caption)) }
    #for part in shown.parts { data-table(part) }
  ]
]

= Samples
#table(
  columns: (2fr, auto, ..data.header.map(_ => 1fr)),
  table.header(..("Sample", "Status", ..data.header).map(small)),
  ..data.samples.map(sample => (
    (sample.name, sample.status, ..sample.cells).map(table.cell.with(stroke: (top: 0.5pt + rule, bottom: none))),
    sample.remarks.map(remark => table.cell(colspan: data.header.len() + 2, stroke: none, inset: (left: 10pt, top: 0pt), small(remark))),
  )).flatten(),
)
#if data.unprinted > 0 { small[The workbook has #data.unprinted more.] }
