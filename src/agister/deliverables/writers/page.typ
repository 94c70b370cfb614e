// Lays out the nodes of tree.py. It imports nothing, and evaluates no text.
#let data = json(bytes(sys.inputs.document))
#let (accent, well, faint) = (rgb("#1f4e8c"), rgb("#f2f1ec"), rgb("#d0d0ca"))

#set document(title: data.title, date: none)
#let warning = text(fill: rgb("#a3400f"), weight: "bold", data.warning)
#set page(paper: "a4", margin: 24mm, numbering: "1 / 1", header: warning)
#set text(size: 11pt)
#set par(leading: 0.62em, spacing: 1em)
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 21pt)
#show heading.where(level: 2): set text(size: 15pt, fill: accent)
#show heading.where(level: 3): set text(size: 12.5pt)
#show link: set text(fill: accent)
#show table.cell.where(y: 0): strong

// A line may break beside a box. Unlike a hyphen or a zero-width space, a box is not copied.
#let breaks-itself = regex("[\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Hangul}、。「」ー，：；！？（）]")
#let breakable(word, shown) = for letter in word.clusters() {
  if letter.contains(breaks-itself) { shown(letter) } else { box(shown(letter)) }
}

#let code(source) = layout(size => {
  let fits = calc.max(int(size.width / 5.4pt), 2)
  show regex("\\S{" + str(fits) + ",}"): word => breakable(word.text, text)
  raw(source, block: true)
})

#let spans(all) = for span in all {
  let shown = if span.code { raw } else { text }
  let it = if span.breakable { breakable(span.text, shown) } else { shown(span.text) }
  if span.italic { it = emph(it) }
  if span.bold { it = strong(it) }
  if span.link != none { link(span.link, it) } else { it }
}

#let blocks(all) = for it in all {
  if it.type == "Heading" {
    heading(level: it.level, [#spans(it.spans)])
  } else if it.type == "Paragraph" {
    let shown = par([#spans(it.spans)])
    if it.is_caption { block(sticky: true, shown) } else { shown }
  } else if it.type == "SigningStatus" {
    let tone = rgb(if it.signed { "#1a6b3a" } else { "#a3400f" })
    show strong: set text(fill: tone)
    block(width: 100%, inset: 10pt, fill: well, stroke: (left: 3pt + tone), spans(it.spans))
  } else if it.type == "Code" {
    block(width: 100%, inset: 8pt, radius: 3pt, fill: well, code(it.text))
  } else if it.type == "Quote" {
    block(inset: (left: 10pt, y: 3pt), stroke: (left: 2pt + faint), blocks(it.blocks))
  } else if it.type == "Items" {
    let items = it.items.map(item => [#blocks(item)])
    if it.start == none { list(spacing: 0.8em, ..items) } else {
      enum(start: it.start, spacing: 0.8em, ..items)
    }
  } else if it.type == "Table" {
    let cells(row) = row.map(cell => [#spans(cell)])
    set text(size: it.font_size * 1pt)
    table(
      columns: it.shares.map(share => share * 1fr),
      inset: 6pt,
      stroke: (x: none, y: 0.5pt + faint),
      fill: (_, y) => if y == 0 { well },
      table.header(..cells(it.rows.first())),
      ..it.rows.slice(1).map(cells).flatten(),
    )
  } else if it.type == "Chart" {
    image("chart-" + str(it.number) + ".svg", width: 100%, alt: it.title)
  } else {
    align(center, line(length: 30%, stroke: faint))
  }
}

#blocks(data.blocks)
