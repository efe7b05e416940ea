// What every PDF shares. A layout starts with `#import "style.typ": *` and `#show: styled`.
#let (ink, muted, rule, accent, alarm) = ("#17232e", "#566573", "#dfe5ea", "#0b6b78", "#a3271c").map(rgb)
#let small(body) = text(size: 7.5pt, fill: muted, body)

#let styled(body) = {
  set text(font: json("fonts.json"), size: 8.5pt, fill: ink)
  set table(stroke: (_, _) => (bottom: 0.5pt + rule), inset: (x: 3pt, y: 4pt))
  show heading: set text(size: 10.5pt, fill: accent)
  show heading: set block(above: 14pt, below: 7pt)
  // A long name may break anywhere; one in a script whose letters join, after its punctuation.
  // The space is too thin to see, and unlike a zero-width one is not copied with the name.
  show regex("[^\s\p{Arabic}\p{Devanagari}\p{Hebrew}\p{Thai}]{19,}"): long => long.text.clusters().join(h(0.001pt))
  show regex("[\p{Arabic}\p{Devanagari}\p{Hebrew}\p{Thai}][_.]"): end => end + sym.zws
  body
}

// Takes one of `table_parts`.
#let data-table(part) = {
  set text(size: 7pt)
  table(
    columns: part.widths.map(width => width * 1fr),
    align: (x, y) => if part.is_number.at(x) { right } else { left } + if y == 0 { bottom } else { top },
    table.header(..part.header.map(text.with(fill: muted))),
    ..part.cells,
  )
}
