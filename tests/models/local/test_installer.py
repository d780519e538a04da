import os
import subprocess
import sys

from tests.support.site import MockResponse, MockSite
from trailhound.models.local import install_model

INSTALL_CODE = "from trailhound.models.local import install_model; install_model()"


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


def test_install_of_existing_model_makes_no_request_or_slow_import():
    install_model()
    code = f"{INSTALL_CODE}; import sys; print(*sys.modules)"
    with MockSite() as hub:
        modules = run_python(code, HF_ENDPOINT=hub.origin).stdout.split()
    assert "trailhound.models.local" in modules
    assert not {"numpy", "onnxruntime", "huggingface_hub", "tokenizers"} & set(modules)
    assert hub.log == []


def test_failed_download_reports_cause_and_leaves_no_model(tmp_path):
    with MockSite({"*": MockResponse(status=403)}) as hub:
        result = run_python(
            INSTALL_CODE, HF_ENDPOINT=hub.origin, HF_HOME=str(tmp_path), TRAILHOUND_MODELS=str(tmp_path)
        )
    assert "ConfigurationError: The local model could not be downloaded" in result.stderr
    assert "403" in result.stderr.splitlines()[-1]
    assert not list(tmp_path.rglob("graph.onnx"))


def test_install_accepts_huge_timeouts_and_sends_no_token(tmp_path):
    with MockSite({"*": MockResponse(status=404)}) as hub:
        result = run_python(
            INSTALL_CODE,
            HF_ENDPOINT=hub.origin,
            HF_HOME=str(tmp_path),
            HF_TOKEN="hf_private",
            HF_HUB_ETAG_TIMEOUT="1500000000",
            HF_HUB_DOWNLOAD_TIMEOUT="1500000000",
            TRAILHOUND_MODELS=str(tmp_path),
        )
    assert "404" in result.stderr.splitlines()[-1]
    assert hub.log
    assert not any("hf_private" in str(request.headers) for request in hub.log)


def test_install_error_names_uncreatable_directory(tmp_path):
    (tmp_path / "file").touch()
    result = run_python(INSTALL_CODE, TRAILHOUND_MODELS=str(tmp_path / "file"))
    assert f"ConfigurationError: The local model cannot be saved in {tmp_path / 'file'}" in result.stderr


def test_load_model_disables_telemetry_before_importing_runtime():
    code = (
        "import os, sys; from trailhound.models.local import load_model\n"
        "def audit_hook(event, args):\n"
        "    if event == 'import' and args[0] == 'onnxruntime':\n"
        "        print(os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "sys.addaudithook(audit_hook); load_model()"
    )
    assert run_python(code, ORT_DISABLE_TELEMETRY="").stdout.split() == ["1"]
