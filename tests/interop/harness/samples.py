"""Content that both protocol versions can carry, chosen to be easy to damage."""

from base64 import b64encode

TEXT = 'Grüße, 世界 🦀 e\u0301 \u05e9\u05dc "quoted" back\\slash /\ttab\r\nline \x00\x1f'
# Keys that mean something in the protocol must mean nothing in here.
METADATA = {"kind": "task", "snake_case": [1, 2.5, None, True], "ключ": {"role": TEXT, "empty": {}}}
PARTS = [
    {"text": TEXT, "metadata": METADATA},
    {"data": {"parts": [{"text": TEXT}], "state": -1.5e-7, "nothing": None}, "metadata": METADATA},
    {
        "raw": b64encode(bytes(range(256))).decode(),
        "filename": "données 🦀.bin",
        "mediaType": "application/octet-stream",
        "metadata": METADATA,
    },
    {
        "url": "https://files.example/a%20b.png?size=1&name=é",
        "filename": "a b.png",
        "mediaType": "image/png",
    },
]
