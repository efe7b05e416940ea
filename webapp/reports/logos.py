"""The logo of a clinic's letterhead, as the API takes and gives it."""

import base64
import binascii
import io

from rest_framework import serializers

MAX_LOGO_BYTES, MAX_LOGO_PIXELS = 5 * 1024**2, 25_000_000
STORED_LOGO_PX = (900, 300)  # over 300 dpi, as it is printed


class LogoField(serializers.CharField):
    """A PNG or JPEG in base64, with or without the start of a data: URL. It is kept as a small PNG."""

    def to_internal_value(self, data: str) -> bytes:  # type: ignore[override]
        from PIL import Image, ImageOps

        try:
            content = base64.b64decode(super().to_internal_value(data).rpartition(",")[2])
            with Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as image:
                if len(content) > MAX_LOGO_BYTES or image.width * image.height > MAX_LOGO_PIXELS:
                    raise Image.DecompressionBombError
                logo = ImageOps.exif_transpose(image).convert("RGBA")
        except Image.DecompressionBombError:
            raise serializers.ValidationError("Give one of under 5 MB and 25 megapixels.") from None
        except (binascii.Error, OSError, SyntaxError, ValueError):
            raise serializers.ValidationError("Give a whole PNG or JPEG.") from None
        logo.thumbnail(STORED_LOGO_PX)
        stored = io.BytesIO()
        logo.save(stored, "PNG")
        return stored.getvalue()

    def run_validators(self, value: object) -> None:
        """Those of text do not apply to the picture."""

    def to_representation(self, value: bytes) -> str:  # type: ignore[override]
        return f"data:image/png;base64,{base64.b64encode(value).decode()}" if value else ""
