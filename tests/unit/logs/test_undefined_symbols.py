"""Undefined symbols in a log."""

import textwrap

from tfop.logs import undefined_symbols


def test_a_symbol_survives_wrapping_at_any_width():
    symbol = "_ZN10tensorflow15OpKernelContext21CtxFailureWithWarningEPKciRKN3tsl6StatusE"
    line = f"NotFoundError: /env/_image_ops.so: undefined symbol: {symbol}"
    for width in range(12, len(line)):
        wrapped = [line[start : start + width] for start in range(0, len(line), width)]
        for lines in (wrapped, textwrap.wrap(line, width)):
            assert undefined_symbols.find("\n".join([*lines, "Done"])) == [(symbol, "load")]
