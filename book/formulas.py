"""Turn formulas into MathML during the build, so that a page needs no script to show them."""

from docutils import nodes
from math_core import LatexError, LatexToMathML
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

CONVERTER = LatexToMathML(fancy_error=False)
logger = logging.getLogger(__name__)


def write_formula(page: HTML5Translator, formula: nodes.math | nodes.math_block) -> None:
    latex = formula.astext()
    displayed = isinstance(formula, nodes.math_block)
    try:
        mathml = CONVERTER.convert_with_local_state(latex, displaystyle=displayed)
    except LatexError as error:
        logger.warning("The formula %s cannot be shown: %s", latex, error, location=formula)
    else:
        page.body.append(mathml)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
