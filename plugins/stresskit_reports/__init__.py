"""The built-in report formats."""

from stresskit import hookimpl


@hookimpl
def stresskit_reporters() -> dict[str, str]:
    return {
        "html": "stresskit_reports.html:Html",
        "markdown": "stresskit_reports.markdown:Markdown",
        "pdf": "stresskit_reports.pdf:Pdf",
        "docx": "stresskit_reports.word:Word",
        "xlsx": "stresskit_reports.workbook:Workbook",
    }
