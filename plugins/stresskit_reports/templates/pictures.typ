// Each drawing on a page of its own size.
#let data = json(bytes(sys.inputs.data))
#set page(width: auto, height: auto, margin: 0pt)
#for svg in data.drawings { page(image(bytes(svg), format: "svg")) }
