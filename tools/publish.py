"""Write the repository's GitHub address into the badges and the Colab set-up cells."""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from . import setup_cell

ROOT = Path(__file__).parents[1]
START = "notebooks/00_start_here.ipynb"
COLAB, BINDER = "https://colab.research.google.com", "https://mybinder.org"
OPEN, CLOSE = "<!-- badges -->", "<!-- /badges -->"
BLOCK = re.compile(f"{OPEN}.*?{CLOSE}", re.DOTALL)
ON_COLAB = re.compile(rf"{re.escape(COLAB)}/github/([^/]+)/([^/]+)/blob/([^/]+)/")
ADDRESS = re.compile(
    r"""(?: (?: (?:git\+)? (?:https?|ssh|git):// )? (?:[^/@\s]+@)?
            (?:www\.)? github\.com (?: (?::\d+)? / | : ) )?
        (?P<owner> [a-z\d][\w-]{0,38} ) /
        (?! \.+ (?:git)? (?![\w.-]) ) (?P<name> [\w.-]{1,100}? ) (?:\.git)?
        (?: /tree/ (?P<branch> [^/?\#]+ ) )? /* (?: [?\#] \S* )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
BRANCH = re.compile(r"(?!.*\.\.)\w[\w.+-]*(/\w[\w.+-]*)*", re.ASCII)


class Repository(NamedTuple):
    owner: str
    name: str
    branch: str

    @property
    def home(self) -> str:
        return f"https://github.com/{self.owner}/{self.name}"

    @property
    def pip_source(self) -> str:
        return f"git+{self.home}.git@{self.branch}"

    @property
    def book(self) -> str:
        """Where GitHub Pages serves the web book."""
        host = f"{self.owner.lower()}.github.io"
        return f"https://{host}/" if self.name.lower() == host else f"https://{host}/{self.name}/"

    def on_colab(self, notebook: str) -> str:
        branch = quote(self.branch, safe="")
        return f"{COLAB}/github/{self.owner}/{self.name}/blob/{branch}/{quote(notebook)}"

    def on_binder(self, notebook: str) -> str:
        build = f"{BINDER}/v2/gh/{self.owner}/{self.name}/{quote(self.branch, safe='')}"
        return f"{build}?urlpath=lab/tree/{quote(notebook)}"

    def badges(self, notebook: str, others: Sequence[str] = ()) -> str:
        """The links that open this notebook. Colab has no relative links to reach the `others`."""
        lines = [
            f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]({self.on_colab(notebook)})\n"
            f"[![Open in Binder]({BINDER}/badge_logo.svg)]({self.on_binder(notebook)})"
        ]
        if links := [f"[`{Path(other).stem}`]({self.on_colab(other)})" for other in others]:
            lines.append("On Colab, open the lessons from here:\n" + " ·\n".join(links))
        return "\n\n".join(lines)


def block(*paragraphs: str) -> str:
    """The paragraphs between the marks by which a later run finds them."""
    return "\n\n".join([OPEN, *paragraphs, CLOSE])


def in_reading_order(paths: Iterable[str], page: str) -> list[str]:
    """The files in the order in which the page first links to them. The others come last."""
    linked = [Path(target).name for target in re.findall(r"\]\(([^\s:#)]+)[#)]", page)]

    def place(path: str) -> int:
        name = Path(path).name
        return linked.index(name) if name in linked else len(linked)

    return sorted(sorted(paths), key=place)


def prose(notebook: dict[str, Any]) -> str:
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
    return "\n\n".join(map(setup_cell.text, cells))


def parse(address: str, branch: str | None = None) -> Repository:
    """Read an address as a browser, `git remote` or a person gives it. A login in it is dropped."""
    match = ADDRESS.fullmatch(address.strip())
    if not match:
        raise ValueError(
            "That is not the address of a repository on GitHub, which is where Colab looks."
            " Give it as https://github.com/OWNER/NAME."
        )
    branch = unquote(match["branch"] or "main") if branch is None else branch
    if not BRANCH.fullmatch(branch):
        raise ValueError(f"{branch!r} cannot be used as the name of a branch or tag.")
    return Repository(match["owner"], match["name"], branch)


def published_at(readme: str) -> Repository | None:
    """The address that the README's badges hold, if they have been written."""
    match = ON_COLAB.search("".join(BLOCK.findall(readme)))
    return Repository(*map(unquote, match.groups())) if match else None


def in_readme(text: str, repository: Repository) -> str:
    if not BLOCK.search(text):
        raise ValueError(f"it has no {OPEN} ... {CLOSE} to fill")
    book = f"[Read the course as a web book]({repository.book}), with nothing to install."
    return BLOCK.sub(block(repository.badges(START), book), text)


def in_notebook(text: str, repository: Repository, path: str, others: Sequence[str] = ()) -> str:
    notebook = json.loads(text)
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not cells or cells[0]["cell_type"] != "markdown":
        raise ValueError("it does not begin with a Markdown title cell")
    others = in_reading_order(others, prose(notebook))
    title, badges = setup_cell.text(cells[0]), block(repository.badges(path, others))
    if not BLOCK.search(title):
        heading, _, rest = title.partition("\n")
        title = "\n\n".join([heading, badges, rest.lstrip("\n")]).rstrip()
    cells[0]["source"] = BLOCK.sub(badges, title)
    setup_cell.ensure(notebook, repository.pip_source)
    for cell in cells[:2]:  # laid out as Jupyter does, so that the diff shows only the change
        cell["source"] = cell["source"].splitlines(keepends=True)
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def publish(repository: Repository, root: Path = ROOT) -> list[Path]:
    """Return the files that changed. None is written unless all of them could be prepared."""
    notebooks = sorted(f"notebooks/{path.name}" for path in root.glob("notebooks/*_*.ipynb"))
    lessons, changes = [name for name in notebooks if name != START], {}
    for name in ["README.md", *notebooks]:
        path = root / name
        try:
            old = path.read_text(encoding="utf-8")
            if name in notebooks:
                new = in_notebook(old, repository, name, lessons if name == START else ())
            else:
                new = in_readme(old, repository)
        except (OSError, ValueError) as error:
            raise ValueError(f"{name} cannot take the address: {error}.") from error
        if new != old:
            changes[path] = new
    with tempfile.TemporaryDirectory(dir=root) as drafts:  # a full disk cuts no lesson short
        for path, new in changes.items():
            Path(drafts, path.name).write_text(new, encoding="utf-8", newline="\n")
        for path in changes:
            Path(drafts, path.name).replace(path)
    return list(changes)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("python run.py publish", description=__doc__)
    parser.add_argument("url", metavar="URL", help="such as https://github.com/OWNER/NAME")
    parser.add_argument("--branch", help="the branch or tag that learners get (default: main)")
    options = parser.parse_args(arguments)
    try:
        repository = parse(options.url, options.branch)
        changed = publish(repository)
    except ValueError as error:
        sys.exit(f"{error}\nNothing was changed.")
    except OSError as error:
        sys.exit(f"Could not write: {error}\nMend that, then run the same command again.")
    print("The links point to github.com/{}/{}, branch {}.".format(*repository))
    print(f"Commit and push the {len(changed)} changed files." if changed else "No file changed.")
    print(f"The web book will be at {repository.book}. To switch it on, open the repository's")
    print('Settings on GitHub, then Pages, and choose "GitHub Actions" as the source.')


if __name__ == "__main__":
    main(sys.argv[1:])
