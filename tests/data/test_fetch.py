"""Every request here goes to a server on loopback."""

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from stresskit.cli import main
from stresskit.data.fetch import fed_downloads
from stresskit.data.library.files import read_scenarios
from stresskit.data.reading import read_history

SERIES = b"observation_date,UNRATE\n2024-01-01,3.7\n2024-02-01,3.9\n2024-03-01,3.85\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.agents.append(self.headers["User-Agent"])
        answer = self.server.answers.get(self.path)
        with suppress(ConnectionError):
            if answer is None:
                self.send_error(404)
            elif callable(answer):
                answer(self)
            else:
                self.reply(answer, {"Content-Length": len(answer)})

    def reply(self, body, headers):
        self.send_response(200)
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests, server.done = {}, [], threading.Event()
        server.url, server.agents = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def fetch_fred(server, folder, *arguments):
    return main(["fetch", "fred", *arguments, "--out", str(folder), "--url", f"{server.url}/graph.csv"])


def fetch_fed(server, folder, *arguments):
    return main(["fetch", "fed", *arguments, "--out", str(folder), "--url", server.url])


def publish_fed(server, folder, years=()):
    for download in fed_downloads(folder, years, url=server.url):
        name = download.target.name.lower()
        if download.optional:
            continue
        words = {"historic": "Actual", "baseline": "Baseline", "adverse": "Severely Adverse"}
        scenario = next((words[word] for word in words if word in name), f"Exploratory {name[-14]}")
        periods = pd.period_range(end=download.last, periods=13).strftime("%Y Q%q")
        column = "Unemployment rate" if "domestic" in name else "Japan inflation"
        table = pd.DataFrame({"Scenario Name": scenario, "Date": periods, column: 4.5})
        server.answers[f"/{download.target.name}"] = table.to_csv(index=False).encode()


def test_the_feds_tables_become_a_history_and_a_library(server, tmp_path):
    publish_fed(server, tmp_path)
    assert fetch_fed(server, tmp_path) == 0
    assert [folder.name for folder in sorted(tmp_path.iterdir())] == ["2022", "2023", "2024", "2025", "2026"]
    assert read_history(tmp_path / "2026").index[-1] == pd.Period("2025Q4")
    labels = [scenario.label for scenario in read_scenarios(tmp_path)]
    assert [labels.count(label) for label in ("baseline", "severely_adverse", "stagflation")] == [5, 5, 2]


def test_a_table_that_lacks_its_last_rows_is_not_saved_but_the_others_are(server, tmp_path, capsys):
    publish_fed(server, tmp_path)
    name = "2025-Table_2A_Supervisory_Baseline_Domestic.csv"
    server.answers[f"/{name}"] = b"".join(server.answers[f"/{name}"].splitlines(keepends=True)[:-2])
    assert fetch_fed(server, tmp_path, "2025") == 2
    assert "should end in 2028Q1" in capsys.readouterr().err
    saved = [file.name for file in (tmp_path / "2025").iterdir()]
    assert len(saved) == 5
    assert name not in saved


def test_a_file_that_is_there_is_replaced_only_on_request(server, tmp_path):
    server.answers["/graph.csv?id=UNRATE"] = SERIES
    file = tmp_path / "UNRATE.csv"
    file.write_text("edited")
    assert fetch_fred(server, tmp_path, "unrate") == 0
    assert (file.read_text(), server.requests) == ("edited", [])
    assert fetch_fred(server, tmp_path, "unrate", "--replace") == 0
    assert file.read_bytes() == SERIES


def drip(handler):
    handler.reply(b"", {"Content-Length": 10_000})
    while not handler.server.done.wait(0.02):
        handler.wfile.write(b"1")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "404"),
        (b"<!DOCTYPE html><html><body>Down for maintenance, 2024-01-01, 12</body></html>", "error page"),
        (b"Too many requests", "error page"),
        (b"", "error page"),
        (SERIES + b"2024-04-01,error\n", "damaged"),
        (lambda handler: handler.reply(SERIES[:-2], {"Content-Length": len(SERIES)}), "cut off"),
        (lambda handler: handler.reply(SERIES[:-2], {}), "cut off"),
        (lambda handler: handler.reply(b"ff\r\n" + SERIES, {"Transfer-Encoding": "chunked"}), "cut off"),
        (lambda handler: None, "cut off"),
        (lambda handler: handler.reply(SERIES, {"Content-Length": 2**40}), "limit"),
        (lambda handler: handler.server.done.wait(), "timed out"),
        (drip, "timed out"),
    ],
)
def test_a_bad_download_leaves_the_earlier_file_alone(server, tmp_path, capsys, answer, message):
    server.answers["/graph.csv?id=UNRATE"] = answer
    (tmp_path / "UNRATE.csv").write_text("earlier")
    timeout = "0.2" if message == "timed out" else "30"
    assert fetch_fred(server, tmp_path, "UNRATE", "--replace", "--timeout", timeout) == 2
    assert message in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_server_that_is_down_is_named(server, tmp_path, capsys):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert fetch_fed(server, tmp_path) == 2
    assert f"Cannot download {server.url}" in capsys.readouterr().err


def test_bad_arguments_make_no_request(server, tmp_path, capsys):
    assert fetch_fred(server, tmp_path, "../UNRATE") == 2
    assert fetch_fred(server, tmp_path) == 2
    assert fetch_fred(server, tmp_path, "UNRATE", "--timeout", "0") == 2
    assert fetch_fed(server, tmp_path, "2019") == 2
    assert "2022, 2023" in capsys.readouterr().err
    assert server.requests == []


def test_the_fed_gets_our_user_agent_and_fred_gets_pythons(server, tmp_path):
    fetch_fed(server, tmp_path, "2026")
    fetch_fred(server, tmp_path, "UNRATE")
    assert set(server.agents[:-1]) == {"stresskit"}
    assert server.agents[-1].startswith("Python-urllib")


def test_a_later_year_is_found_under_earlier_names_or_under_those_given(server, tmp_path, capsys):
    publish_fed(server, tmp_path, [2031])
    answers = server.answers
    answers["/2031-Table_1A_Historic_Domestic.csv"] = answers.pop("/2031_Final_Historic_Domestic.csv")
    assert fetch_fed(server, tmp_path, "2031") == 0
    assert read_history(tmp_path / "2031").index[-1] == pd.Period("2030Q4")
    assert [scenario.label for scenario in read_scenarios(tmp_path)] == ["baseline", "severely_adverse"]

    answers["/history-32.csv"] = answers["/2031-Table_1A_Historic_Domestic.csv"]
    assert fetch_fed(server, tmp_path, "2032") == 2
    assert "--files" in capsys.readouterr().err
    assert fetch_fed(server, tmp_path, "2032", "--files", "../history-32.csv") == 2
    assert fetch_fed(server, tmp_path, "2032", "--files", "history-32.csv") == 0
    assert (tmp_path / "2032" / "history-32.csv").is_file()


def test_a_proxy_is_used(server, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", server.url)
    server.answers[f"{server.url}/graph.csv?id=UNRATE"] = SERIES  # Only a proxy is asked for a whole address.
    assert fetch_fred(server, tmp_path, "UNRATE") == 0


@pytest.mark.skipif(shutil.which("openssl") is None, reason="no openssl on PATH")
def test_a_firms_own_certificate_is_refused_until_it_is_named(server, tmp_path, monkeypatch, capsys):
    certificate, key = tmp_path / "firm.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=firm -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def accept():
        connection, address = server.socket.accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request, server.url = accept, server.url.replace("http", "https")
    server.answers["/graph.csv?id=UNRATE"] = SERIES
    assert fetch_fred(server, tmp_path, "UNRATE") == 2
    message = capsys.readouterr().err
    assert "SSL_CERT_FILE" in message and "proxy" in message
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert fetch_fred(server, tmp_path, "UNRATE") == 0
