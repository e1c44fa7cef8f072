<w:fonts
  xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"
  xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
<w:font w:name="{{ typeface }}">
  <w:altName w:val="Calibri"/>
  <w:family w:val="swiss"/>
  <w:pitch w:val="variable"/>
  {% for style in styles %}
  <w:embed{{ style }} r:id="{{ style }}" w:fontKey="{{ key }}"/>
  {% endfor %}
</w:font>
</w:fonts>
