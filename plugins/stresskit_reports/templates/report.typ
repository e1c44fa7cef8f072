#let data = json(bytes(sys.inputs.data))
#let colour(name) = rgb(data.colours.at(name))
#let tone(status, part) = rgb(data.tones.at(status).at(part))
#let bold(body, ..options) = text(weight: 600, ..options, body)
#let hairline = 0.5pt + colour("grid")

#set document(title: data.title)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10pt, fill: colour("ink"), lang: "en")
#set par(leading: 0.56em, spacing: 1.1em)
#set list(marker: text(fill: colour("accent"), [•]), spacing: 0.7em, body-indent: 0.6em)
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 20mm, bottom: 22mm),
  footer: context {
    set text(size: 8pt, fill: colour("muted"))
    grid(columns: (1fr, auto), gutter: 1em, data.title, counter(page).display("1 of 1", both: true))
  },
)

#show heading: set text(weight: 600, fill: colour("navy"))
#show heading.where(level: 1): it => block(
  above: 2em, below: 0.85em, width: 100%, sticky: true, inset: (bottom: 5pt),
  stroke: (bottom: 0.6pt + colour("rule")), text(size: 15pt, it.body),
)
#show heading.where(level: 2): it => block(above: 1.4em, below: 0.7em, sticky: true, text(size: 11.5pt, it.body))

// A hash or a name without spaces would run into the next column.
#let breakable(words) = if words.len() < 35 { words } else {
  show regex("[!-~]{35,}"): it => it.text.clusters().map(box).join()
  words
}

#let entry(cell) = if cell.tone == "" { breakable(cell.text) } else {
  box(
    fill: tone(cell.tone, "fill"), inset: (x: 3pt), outset: (y: 2.2pt), radius: 1.5pt,
    bold(fill: tone(cell.tone, "ink"), cell.text),
  )
}

#let tabulate(part) = {
  set text(size: 0.85em)
  set par(leading: 0.48em)
  // Rows stay whole, unless one might be taller than a page.
  set table.cell(breakable: part.rows.flatten().any(cell => cell.text.len() > 700))
  let aligned(x) = part.columns.at(x).align
  table(
    columns: part.columns.map(column => column.share * 100%),
    align: (x, y) => (if aligned(x) == "number" { right } else { left }) + (if y == 0 { bottom } else { top }),
    inset: (x, _) => (left: if aligned(x) == "after" { 12pt } else { 3.5pt }, right: 3.5pt, y: 0.36em),
    stroke: (_, y) => (bottom: if y == 0 { 0.9pt + colour("navy") } else { hairline }),
    table.header(..part.columns.map(column => bold(fill: colour("navy"), breakable(column.title)))),
    ..part.rows.flatten().map(entry),
  )
}

#let lead(words) = if words != "" { block(sticky: true, above: 1.3em, below: 0.7em, bold(words)) }

#let facts(rows) = {
  set text(size: 0.9em)
  set par(leading: 0.48em)
  let blank(y) = rows.at(y).at(1) == ""
  block(breakable: rows.flatten().join("").len() > 1200, above: 0.7em, below: 1.3em, table(
    columns: (24%, 1fr),
    inset: (_, y) => (left: 0pt, right: 6pt, y: if blank(y) { 1.3em } else { 0.36em }),
    stroke: (_, y) => if blank(y) { (bottom: 0.5pt + colour("muted")) } else { (y: hairline) },
    ..rows.map(((label, value)) => (bold(fill: colour("navy"), breakable(label)), breakable(value))).flatten(),
  ))
}

#let captioned(item, whole, body) = block(above: 1.2em, below: 1.2em, breakable: not whole, {
  block(sticky: true, below: 0.6em, bold(size: 0.95em)[#text(fill: colour("accent"), item.label)#h(0.6em)#item.title])
  body
  if item.note != "" { block(above: 0.7em, text(size: 0.8em, fill: colour("muted"), item.note)) }
})

#let render(item) = if item.kind == "heading" {
  heading(level: item.level)[#box(width: 28pt, text(fill: colour("accent"), item.number + " "))#item.text]
} else if item.kind == "paragraph" {
  par[#if item.lead != "" [#bold(item.lead) ]#breakable(item.text)]
} else if item.kind == "bullets" {
  lead(item.lead)
  list(..item.items.map(breakable))
} else if item.kind == "facts" {
  lead(item.lead)
  facts(item.rows)
} else if item.kind == "callout" {
  block(
    width: 100%, inset: (x: 9pt, y: 0.75em), fill: tone(item.status, "fill"),
    stroke: (left: 2.5pt + tone(item.status, "ink")), breakable: item.text.len() > 2000,
  )[#bold(fill: tone(item.status, "ink"), item.label + ".") #breakable(item.text)]
} else if item.kind == "table" {
  let body = item.grids.map(tabulate).join()
  // A table is split between pages only if it would leave a large gap otherwise.
  context captioned(item, measure(body, width: 170mm).height < 50mm, body)
} else {
  captioned(item, true, image(bytes(item.svg), format: "svg", width: 100%, alt: item.title))
}

#let first-page(size) = {
  set text(size: size)
  block(width: 100%, stroke: (top: 4pt + colour("navy")), inset: (top: 14pt), {
    block(below: 10pt, bold(size: 2.2em, fill: colour("navy"), breakable(data.title)))
    text(fill: colour("muted"), data.subtitle)
  })
  data.summary.map(render).join()
}

// The summary keeps to one page, in smaller type if it has much to say.
#layout(room => {
  let fits(size) = measure(first-page(size), width: room.width).height <= room.height
  let size = (10.5pt, 10pt, 9.5pt, 9pt, 8.5pt).find(fits)
  first-page(if size == none { 8pt } else { size })
})
#if not data.brief { pagebreak() }

#heading(outlined: false, bookmarked: true)[Contents]
#show outline.entry.where(level: 1): set block(above: 0.6em)
#set outline.entry(fill: text(weight: 400, fill: colour("rule"), repeat([.], gap: 0.2em)))
#outline(title: none, depth: if data.brief { 2 } else { 1 }, indent: 28pt)

// A section's opening paragraph stays with the verdict or figure that it introduces.
#let annexes = data.body.position(item => item.kind == "heading" and item.number == "A")
#for (index, item) in data.body.enumerate() {
  set text(size: 8.5pt) if annexes != none and index >= annexes
  let opens = item.kind == "paragraph" and data.body.at(index - 1).kind == "heading"
  if opens { block(sticky: true, render(item)) } else { render(item) }
}
