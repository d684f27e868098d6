from playwright.sync_api import expect, sync_playwright

from tests.samples import opened, saved, scene
from tests.servers import Deployment, program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def upload(name, content, kind="image/png"):
    return {"name": name, "mimeType": kind, "buffer": content}


def test_sign_in_choose_a_picture_and_see_before_and_after(tmp_path):
    chromium = program("chromium")
    with Deployment(tmp_path, api_key="secret") as zorse, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        expect.set_options(timeout=30_000)
        page.goto(str(zorse.client.base_url))
        page.get_by_label("API key").fill("secret")
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_label("Model")).to_have_value("horse2zebra")

        page.set_input_files("#picture", upload("notes.png", b"hello"))
        expect(page.get_by_role("status")).to_contain_text("not an image")

        for width, kind in ((120, "tiff"), (90, "png")):
            content = saved(scene(width, 60), kind)
            page.set_input_files("#picture", upload(f"disc.{kind}", content, f"image/{kind}"))
            for image in ("Your picture", "The translation"):
                expect(page.get_by_alt_text(image)).to_have_js_property("naturalWidth", width)
                expect(page.get_by_alt_text(image)).to_be_visible()

        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename == "disc-horse2zebra.png"
        assert opened(download.value.path().read_bytes()).size == (90, 60)
        assert errors == []
