{# Sizes are in half points, and spaces in twentieths of a point. #}
{% macro style(id, name, size=20, colour="ink", bold=false, before=0, after=110) %}
<w:style w:type="paragraph" w:styleId="{{ id }}"{% if id == "Normal" %} w:default="1"{% endif %}>
  <w:name w:val="{{ name }}"/>
  {% if id != "Normal" %}<w:basedOn w:val="Normal"/>{% endif %}
  <w:qFormat/>
  <w:pPr>
    {{ caller("first") if caller is defined }}
    <w:spacing w:before="{{ before }}" w:after="{{ after }}"/>
    {{ caller("last") if caller is defined }}
  </w:pPr>
  <w:rPr>{% if bold %}<w:b/>{% endif %}<w:color w:val="{{ colours[colour][1:] }}"/><w:sz w:val="{{ size }}"/><w:szCs w:val="{{ size }}"/></w:rPr>
</w:style>
{% endmacro %}
{% macro ruled(side, size, colour, space) %}
<w:{{ side }} w:val="single" w:sz="{{ size }}" w:space="{{ space }}" w:color="{{ colour[1:] }}"/>
{% endmacro %}
<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:docDefaults>
  <w:rPrDefault><w:rPr><w:rFonts w:ascii="{{ typeface }}" w:hAnsi="{{ typeface }}"/><w:lang w:val="en-GB"/></w:rPr></w:rPrDefault>
  <w:pPrDefault><w:pPr><w:widowControl/></w:pPr></w:pPrDefault>
</w:docDefaults>
{{ style("Normal", "Normal") }}
{% call(place) style("Title", "Title", 42, "navy", true, after=40) %}
  {% if place == "first" %}<w:pBdr>{{ ruled("top", 32, colours.navy, 8) }}</w:pBdr>{% endif %}
{% endcall %}
{{ style("Subtitle", "Subtitle", colour="muted", after=0) }}
{% for id, name, level in [("Heading1", "heading 1", 0), ("TOCHeading", "TOC Heading", 9)] %}
{% call(place) style(id, name, 30, "navy", true, 320, 140) %}
  {% if place == "first" %}<w:keepNext/><w:pBdr>{{ ruled("bottom", 4, colours.rule, 2) }}</w:pBdr>
  {% else %}<w:outlineLvl w:val="{{ level }}"/>{% endif %}
{% endcall %}
{% endfor %}
{% call(place) style("Heading2", "heading 2", 23, "navy", true, 280, 100) %}
  {% if place == "first" %}<w:keepNext/>{% else %}<w:outlineLvl w:val="1"/>{% endif %}
{% endcall %}
{% call(place) style("Caption", "caption", 18, bold=true, before=200, after=60) %}
  {% if place == "first" %}<w:keepNext/>{% endif %}
{% endcall %}
{% call(place) style("ListBullet", "List Bullet", after=50) %}
  {% if place == "first" %}<w:numPr><w:numId w:val="1"/></w:numPr>{% endif %}
{% endcall %}
{% for status, tone in tones.items() %}
{% call(place) style("Verdict" ~ status, "Verdict " ~ status, before=120, after=160) %}
  {% if place == "first" %}
  <w:keepLines/>
  <w:pBdr>{{ ruled("top", 4, tone.fill, 4) }}{{ ruled("left", 24, tone.ink, 6) }}{{ ruled("bottom", 4, tone.fill, 4) }}</w:pBdr>
  <w:shd w:val="clear" w:fill="{{ tone.fill[1:] }}"/>
  {% else %}<w:ind w:left="170"/>{% endif %}
{% endcall %}
{% endfor %}
{{ style("TOC1", "toc 1", bold=true, before=70, after=0) }}
{% call(place) style("TOC2", "toc 2", after=0) %}
  {% if place == "last" %}<w:ind w:left="560"/>{% endif %}
{% endcall %}
{{ style("TableText", "Table Text", 17, after=0) }}
{{ style("TableHeading", "Table Heading", 17, "navy", true, after=0) }}
{{ style("Note", "Note", 16, "muted", before=60, after=160) }}
{{ style("Gap", "Gap", 8, after=40) }}
{{ style("Footer", "footer", 16, "muted", after=0) }}
<w:style w:type="table" w:styleId="Report">
  <w:name w:val="Report"/>
  <w:tblPr>
    <w:tblBorders>{{ ruled("bottom", 4, colours.grid, 0) }}{{ ruled("insideH", 4, colours.grid, 0) }}</w:tblBorders>
    <w:tblCellMar>
      {% for side, width in [("top", 15), ("left", 70), ("bottom", 15), ("right", 70)] %}<w:{{ side }} w:w="{{ width }}" w:type="dxa"/>{% endfor %}
    </w:tblCellMar>
  </w:tblPr>
</w:style>
</w:styles>
