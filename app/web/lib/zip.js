// Reads the zips that jobs write. Their files are stored as they are, so each is a slice.

const END_BYTES = 22;
const END_MARK = 0x06054b50;

const viewOf = async (zip, start, length) =>
  new DataView(await zip.slice(start, start + length).arrayBuffer());

/** The first files as { name, blob }, or none if the zip is of another kind. */
export async function storedFiles(zip, wanted, most) {
  const end = await viewOf(zip, zip.size - END_BYTES, END_BYTES);
  if (end.getUint32(0, true) !== END_MARK) return [];
  const directory = await viewOf(zip, end.getUint32(16, true), end.getUint32(12, true));
  const files = [];
  for (let at = 0; at < directory.byteLength && files.length < most;) {
    const [short, long] = ["getUint16", "getUint32"].map(
      (get) => (n) => directory[get](at + n, true),
    );
    const name = new TextDecoder().decode(new Uint8Array(directory.buffer, at + 46, short(28)));
    if (short(10) === 0 && wanted.test(name)) {
      const header = await viewOf(zip, long(42), 30);
      const start = long(42) + 30 + header.getUint16(26, true) + header.getUint16(28, true);
      files.push({ name, blob: zip.slice(start, start + long(20)) });
    }
    at += 46 + short(28) + short(30) + short(32);
  }
  return files;
}
