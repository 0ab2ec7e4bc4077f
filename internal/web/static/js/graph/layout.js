// Places a graph's vertices in columns from left to right, and routes its edges.

const WIDTH = 176, PITCH = WIDTH + 48, GAP = 12, TURN = 14;

// layOut returns a box of x, y, width and height for each vertex, the edges as one path, and the bounds of it all.
export function layOut({ vertices, edges }, across) {
  const levels = [...new Set(vertices.map(vertex => vertex.level))].sort((a, b) => a - b);
  const boxes = vertices.map(({ level, group }) => ({ column: levels.indexOf(level), width: WIDTH, height: group ? 60 : 32, sources: new Set() }));
  const columns = levels.map((_, column) => boxes.filter(box => box.column === column));
  for (const [parent, child] of edges) boxes[child].sources.add(laneOf(boxes[parent], boxes[child].column - 1, columns));
  if (!edges.length) tile(boxes, across, GAP, GAP);
  else if (columns.every(column => column.length === 1)) tile(columns.flat(), across, PITCH - WIDTH, 2 * TURN);
  else columns.forEach(place);
  const all = columns.flat(), top = Math.min(0, ...all.map(box => box.y));
  const bounds = { x: 0, y: top, width: Math.max(1, ...all.map(box => box.x + WIDTH)), height: Math.max(1, ...all.map(box => box.y + box.height)) - top };
  return { boxes, links: all.map(linksTo).join(''), bounds };
}

// An edge that skips a column passes it in a lane: a box of no height, which keeps others out of its way.
// All edges from one box share their lanes.
function laneOf(from, column, columns) {
  from.lanes ??= [from];
  while (from.column + from.lanes.length <= column) {
    const lane = { column: from.column + from.lanes.length, height: 0, sources: new Set([from.lanes.at(-1)]) };
    from.lanes.push(lane);
    columns[lane.column].push(lane);
  }
  return from.lanes[Math.max(0, column - from.column)];
}

const middle = box => box.y + box.height / 2;
const mean = values => values.reduce((a, b) => a + b, 0) / (values.length || 1);

// place orders a column by where its boxes' sources are, which avoids most crossings, and centres it on them.
function place(boxes) {
  for (const box of boxes) box.pull = mean([...box.sources].map(middle));
  boxes.sort((a, b) => a.pull - b.pull);
  let y = mean(boxes.map(box => box.pull)) - (boxes.reduce((all, box) => all + box.height + GAP, 0) - GAP) / 2;
  for (const box of boxes) {
    Object.assign(box, { x: box.column * PITCH, y });
    y += box.height + GAP;
  }
}

// tile sets boxes in rows that fit across a width, as words are set in lines. That suits a chain, and vertices with no edges.
function tile(boxes, across, gapX, gapY) {
  const perRow = Math.min(5, Math.max(1, Math.floor(across / (WIDTH + gapX)))), tallest = Math.max(...boxes.map(box => box.height));
  boxes.forEach((box, i) => {
    const top = Math.floor(i / perRow) * (tallest + gapY);
    Object.assign(box, { x: i % perRow * (WIDTH + gapX), y: top + (tallest - box.height) / 2, top });
  });
}

function linksTo(box) {
  if (!box.sources.size) return '';
  const y = middle(box), bend = box.x - (PITCH - WIDTH) / 2 - 3;
  const way = from => from.x < box.x ? `C${bend} ${middle(from)} ${bend} ${y} ${box.x - 7} ${y}` : `h${TURN}V${box.top - TURN}H${box.x - TURN}V${y}H${box.x - 7}`;
  const paths = [...box.sources].map(from => `M${from.x + WIDTH} ${middle(from)}${way(from)}`);
  return paths.join('') + (box.height ? 'h6m-4 -3.5l4 3.5l-4 3.5' : `h${WIDTH + 7}`);
}
