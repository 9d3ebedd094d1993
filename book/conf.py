"""Sphinx's settings. The source folder is the repository, so its relative links hold."""

from importlib.metadata import distribution

project = html_title = "rlcourse"
extensions = ["myst_nb", "book.pages", "book.formulas"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "notebooks/*_*.ipynb"]
exclude_patterns = [".*", "**/.*", "build", "work"]

nb_execution_mode = "off"
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"
myst_enable_extensions = ["alert", "dollarmath", "html_image", "strikethrough"]
myst_dmath_double_inline = True
myst_heading_anchors = 6
smartquotes_action = "q"  # curly quotes, but the two hyphens of an option stay as they are
highlight_language = "none"

html_theme = "furo"
html_math_renderer = "mathml"
html_static_path = [
    "static",
    str(distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")),
]
html_css_files = ["book.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False
html_theme_options: dict[str, list[str]] = {"top_of_page_buttons": []}
pygments_style = "a11y-light"
pygments_dark_style = "github-dark"
