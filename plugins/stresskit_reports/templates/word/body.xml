{# Lengths are in twentieths of a point. The page is A4, with margins of 20 mm. #}
{% set text_width = 9638 %}

{% macro run(text, bold=false, colour="") %}
<w:r>{% if bold %}<w:rPr><w:b/>{% if colour %}<w:color w:val="{{ colour[1:] }}"/>{% endif %}</w:rPr>{% endif %}<w:t xml:space="preserve">{{ text }}</w:t></w:r>
{% endmacro %}

{% macro paragraph(style, content="", keep=false, new_page=false, align="text") %}
<w:p>
  <w:pPr>
    <w:pStyle w:val="{{ style }}"/>
    {% if keep %}<w:keepNext/>{% endif %}
    {% if new_page %}<w:pageBreakBefore/>{% endif %}
    {% if align == "number" %}<w:jc w:val="right"/>{% elif align == "after" %}<w:ind w:left="160"/>{% endif %}
  </w:pPr>
  {{ content }}
</w:p>
{% endmacro %}

{% macro numbered(heading) %}
<w:r><w:t>{{ heading.number }}</w:t><w:tab/><w:t>{{ heading.text }}</w:t></w:r>
{% endmacro %}

{% macro table(shares) %}
<w:tbl>
  <w:tblPr><w:tblStyle w:val="Report"/><w:tblW w:w="{{ (shares | sum * text_width) | int }}" w:type="dxa"/><w:tblLayout w:type="fixed"/></w:tblPr>
  <w:tblGrid>{% for share in shares %}<w:gridCol w:w="{{ (share * text_width) | int }}"/>{% endfor %}</w:tblGrid>
  {{ caller() }}
</w:tbl>
{% endmacro %}

{% macro cell(share, content, fill="", heading=false) %}
<w:tc>
  <w:tcPr>
    <w:tcW w:w="{{ (share * text_width) | int }}" w:type="dxa"/>
    {% if heading %}
    <w:tcBorders><w:bottom w:val="single" w:sz="8" w:color="{{ colours.navy[1:] }}"/></w:tcBorders><w:vAlign w:val="bottom"/>
    {% elif fill %}
    <w:shd w:val="clear" w:fill="{{ fill[1:] }}"/>
    {% endif %}
  </w:tcPr>
  {{ content }}
</w:tc>
{% endmacro %}

{% macro tabulate(grid, noted) %}
{% call table(grid.columns | map(attribute="share") | list) %}
<w:tr>
  <w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>
  {% for column in grid.columns %}
  {{ cell(column.share, paragraph("TableHeading", run(column.title), keep=true, align=column.align), heading=true) }}
  {% endfor %}
</w:tr>
{% for row in grid.rows %}
{% set keep = noted if loop.last else loop.first or loop.length <= 8 %}
<w:tr>
  <w:trPr><w:cantSplit/></w:trPr>
  {% for entry in row %}
  {% set column, tone = grid.columns[loop.index0], tones.get(entry.tone, {"ink": "", "fill": ""}) %}
  {{ cell(column.share, paragraph("TableText", run(entry.text, entry.tone, tone.ink), keep, align=column.align), tone.fill) }}
  {% endfor %}
</w:tr>
{% endfor %}
{% endcall %}
{% endmacro %}

{% macro picture(figure) %}
{% set relationship, image = pictures[figure.number] %}
{% set size %}cx="{{ text_width * 635 }}" cy="{{ text_width * 635 * image.px_height // image.px_width }}"{% endset %}
<w:r><w:drawing><wp:inline distT="0" distB="0" distL="0" distR="0">
  <wp:extent {{ size }}/>
  <wp:docPr id="{{ figure.number }}" name="{{ figure.label }}" descr="{{ figure.exhibit.title }}"/>
  <a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/picture"><pic:pic>
    <pic:nvPicPr><pic:cNvPr id="0" name="{{ figure.label }}"/><pic:cNvPicPr/></pic:nvPicPr>
    <pic:blipFill><a:blip r:embed="{{ relationship }}"/><a:stretch><a:fillRect/></a:stretch></pic:blipFill>
    <pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {{ size }}/></a:xfrm><a:prstGeom prst="rect"/></pic:spPr>
  </pic:pic></a:graphicData></a:graphic>
</wp:inline></w:drawing></w:r>
{% endmacro %}

{% macro show(block, index, new_page=false, opens=false) %}
{% if block.kind == "heading" %}
  {% set content %}
  <w:bookmarkStart w:id="{{ index }}" w:name="{{ block.anchor }}"/>{{ numbered(block) }}<w:bookmarkEnd w:id="{{ index }}"/>
  {% endset %}
  {{ paragraph("Heading" ~ block.level, content, new_page=new_page) }}
{% elif block.kind == "paragraph" %}
  {{ paragraph("Normal", run(block.lead ~ " ", true) + run(block.text) if block.lead else run(block.text), opens) }}
{% elif block.kind == "bullets" %}
  {% if block.lead %}{{ paragraph("Normal", run(block.lead, true), keep=true) }}{% endif %}
  {% for item in block.items %}{{ paragraph("ListBullet", run(item)) }}{% endfor %}
{% elif block.kind == "facts" %}
  {% if block.lead %}{{ paragraph("Normal", run(block.lead, true), keep=true) }}{% endif %}
  {% call table([0.24, 0.76]) %}
  {% for label, value in block.rows %}
  <w:tr>
    <w:trPr><w:cantSplit/>{% if not value %}<w:trHeight w:val="560"/>{% endif %}</w:trPr>
    {{ cell(0.24, paragraph("TableHeading", run(label), keep=not loop.last)) }}{{ cell(0.76, paragraph("TableText", run(value))) }}
  </w:tr>
  {% endfor %}
  {% endcall %}
  {{ paragraph("Gap") }}
{% elif block.kind == "callout" %}
  {{ paragraph("Verdict" ~ block.status, run(block.label ~ ". ", true, tones[block.status].ink) + run(block.text)) }}
{% else %}
  {{ paragraph("Caption", run(block.label ~ "  ", true, colours.accent) + run(block.exhibit.title)) }}
  {% if block.kind == "figure" %}
    {{ paragraph("Normal", picture(block), keep=block.note) }}
  {% else %}
    {% for grid in block.grids %}{{ tabulate(grid, block.note) }}{% if not (loop.last and block.note) %}{{ paragraph("Gap") }}{% endif %}{% endfor %}
  {% endif %}
  {% if block.note %}{{ paragraph("Note", run(block.note)) }}{% endif %}
{% endif %}
{% endmacro %}

<w:body
  xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"
  xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"
  xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"
  xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"
  xmlns:pic="http://schemas.openxmlformats.org/drawingml/2006/picture">
{{ paragraph("Title", run(document.title)) }}
{{ paragraph("Subtitle", run(document.subtitle)) }}
{% for block in document.summary %}{{ show(block, loop.index) }}{% endfor %}

{# Links without page numbers, which only Word itself could work out. #}
{{ paragraph("TOCHeading", run("Contents"), new_page=not document.brief) }}
{% for heading in document.contents %}
{% set link %}<w:hyperlink w:anchor="{{ heading.anchor }}">{{ numbered(heading) }}</w:hyperlink>{% endset %}
{{ paragraph("TOC" ~ heading.level, link) }}
{% endfor %}

{% for block in document.body %}{{ show(block, loop.index + document.summary | length, loop.first, not loop.first and loop.previtem.kind == "heading") }}{% endfor %}
<w:sectPr>
  <w:pgSz w:w="11906" w:h="16838"/>
  <w:pgMar w:top="1134" w:right="1134" w:bottom="1247" w:left="1134" w:header="567" w:footer="567" w:gutter="0"/>
</w:sectPr>
</w:body>
