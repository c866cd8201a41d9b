"""Has a model write an article for each brief: agent.py URL MODEL. It works as it is with a real server."""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

ORDER = """次の資料だけを使い、です・ます調で150字ほどの紹介記事を書いてください。
1行目は「# 見出し」、最後の行は「まとめ：…」とします。

"""

url, model = sys.argv[1:]
Path("articles").mkdir(exist_ok=True)
for brief in map(Path, os.environ["HABEAS_INPUTS"].splitlines()):
    chat = {"model": model, "messages": [{"role": "user", "content": ORDER + brief.read_text("utf-8")}]}
    request = Request(f"{url}/chat/completions", json.dumps(chat).encode(), {"Content-Type": "application/json"})
    with urlopen(request) as reply:
        article = json.load(reply)["choices"][0]["message"]["content"]
    Path(f"articles/{brief.stem}.md").write_text(article, "utf-8")
