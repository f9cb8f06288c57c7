"""From a formula and a table of covariates to a design matrix, by Formulaic."""

import ast
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowdstan._support.errors import InputError, listing
from crowdstan._support.limits import MAX_FEATURES
from crowdstan._support.types import Array, Index

# A saved fit holds its formulas, and loading it must run no code. So only these may be called.
_FUNCTIONS = [
    "C",
    "I",
    "abs",
    "bs",
    "center",
    "cr",
    "exp",
    "log",
    "log10",
    "log1p",
    "log2",
    "poly",
    "scale",
    "sqrt",
]
_FROM_NUMPY = {name: getattr(np, name) for name in ("abs", "log1p", "sqrt")}
_CONTRASTS = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.diff")
_NUMPY = ["abs", "exp", "log", "log10", "log1p", "log2", "maximum", "minimum", "sqrt", "square"]
_CALLABLE = {*_FUNCTIONS, *_CONTRASTS, *(f"np.{name}" for name in _NUMPY)}
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.keyword, ast.Constant)
_OPERATORS = (ast.operator, ast.unaryop, ast.cmpop, ast.expr_context)


@dataclass(frozen=True)
class Formula:
    name: str  # Of its argument.
    text: str
    columns: tuple[str, ...]

    @staticmethod
    def of(name: str, text: object) -> "Formula":
        if text is None:
            return Formula(name, "1", ())
        example = f'{name} must be the right side of a formula, such as "expert + log(seconds)"'
        if not isinstance(text, str):
            raise InputError(f"{example}, not {text!r}.")
        import formulaic
        from formulaic.errors import FormulaicError

        try:
            parsed = formulaic.Formula(text)
            if not isinstance(parsed, formulaic.SimpleFormula):
                raise InputError(f"{example}, not {text!r}. Labelers are pooled already.")
            columns = [c for term in parsed for f in term.factors for c in _columns_in(f, name)]
        except (FormulaicError, SyntaxError) as error:
            raise InputError(f"{example}. {str(error).splitlines()[0]}") from error
        return Formula(name, text, tuple(dict.fromkeys(columns)))

    def plus(self, column: str) -> "Formula":
        return Formula(self.name, f"{self.text} + {column}", (*self.columns, column))


@dataclass(frozen=True, eq=False)
class Terms:
    """A formula's columns beside the intercept, as the fitted table settled them."""

    formula: Formula
    names: Index
    mean: Array
    sd: Array
    state: Any = None  # Formulaic's, with the levels of each category.

    @staticmethod
    def learn(formula: Formula, table: pd.DataFrame) -> "Terms":
        if not formula.columns:
            return Terms(formula, pd.Index([], dtype=object), np.zeros(0), np.ones(0))
        for name in formula.columns:
            _check_levels(formula, table[name])
        matrix, state = _evaluated(formula, formula.text, table)
        values = matrix.to_numpy()
        found = Terms(formula, matrix.columns, values.mean(axis=0), values.std(axis=0), state)
        # A term that is constant, or a sum of earlier ones, has nothing left after them.
        left = np.abs(np.diagonal(np.linalg.qr(values - found.mean, mode="r")))
        left = np.pad(left, (0, len(found.names) - len(left)))
        if (aliased := left <= 1e-8 * np.linalg.norm(values, axis=0)).any():
            raise InputError(
                f"In {formula.name}, {listing(found.names[aliased])} is constant or follows from "
                "the other terms, so the votes can't show its effect. Leave it out."
            )
        return found

    def centred(self, table: pd.DataFrame) -> Array:
        if self.state is None:
            return np.zeros((len(table), 0))
        return np.asarray(_evaluated(self.formula, self.state, table)[0].to_numpy() - self.mean)


def _check_levels(formula: Formula, column: "pd.Series[Any]") -> None:
    levels = column.nunique()
    if levels == 1 and column.notna().all():
        raise InputError(
            f"In {formula.name}, the column {column.name!r} is constant, so the votes can't show "
            "its effect. Leave it out."
        )
    if levels > MAX_FEATURES and isinstance(column.dtype, pd.CategoricalDtype):
        raise InputError(
            f"In {formula.name}, the column {column.name!r} has {levels:,} categories; the limit "
            f"is {MAX_FEATURES:,}. Merge them, or leave it out."
        )


def _evaluated(formula: Formula, spec: Any, table: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    import formulaic
    from formulaic.errors import DataMismatchWarning, FormulaicError

    for name in formula.columns:
        if (missing := table[name].isna()).any():
            raise InputError(
                f"The column {name!r} is missing in {missing.sum():,} of its rows, such as for the "
                f"items {listing(table.index[missing].unique(), 3)}. Fill it in, give the gaps a "
                "category of their own, or leave out those votes."
            )
    own = table[list(formula.columns)].reset_index(drop=True)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            found = formulaic.model_matrix(spec, own, context=_FROM_NUMPY, na_action="ignore")
    except DataMismatchWarning as error:
        raise InputError(
            f"In {formula.name}, a column has a category that the fit didn't. {error}"
        ) from error
    except (FormulaicError, TypeError, ValueError) as error:
        raise InputError(
            f"{formula.name}={formula.text!r} fails on these votes: {error}"
        ) from error
    matrix = pd.DataFrame(found).drop(columns="Intercept", errors="ignore").astype(float)
    if len(infinite := matrix.columns[~np.isfinite(matrix.to_numpy()).all(axis=0)]):
        raise InputError(
            f"In {formula.name}, {listing(infinite)} isn't finite for some votes, as the log of 0 "
            "isn't. Use another function, such as log1p, or leave out those votes."
        )
    return matrix, found.model_spec


def _columns_in(factor: Any, name: str) -> list[str]:
    from formulaic.utils.code import sanitize_variable_names

    if factor.eval_method.value != "python":
        return [factor.expr] * (factor.eval_method.value == "lookup")
    quoted: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(factor.expr, {}, quoted), mode="eval").body

    def names(node: ast.AST) -> list[str]:
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name):
            return [quoted.get(node.id, node.id)]
        if isinstance(node, ast.Attribute) and ast.unparse(node) in _CONTRASTS:
            return []
        if isinstance(node, ast.Call) and ast.unparse(node.func) in _CALLABLE:
            parts = [*node.args, *node.keywords]
        elif not isinstance(node, _ARITHMETIC + _OPERATORS):
            raise InputError(
                f"{name} can't use {ast.unparse(node)}. A formula takes arithmetic, and the "
                f"functions {', '.join(_FUNCTIONS)}. Add any other term to the votes as a column."
            )
        return [found for part in parts for found in names(part)]

    return names(tree)
