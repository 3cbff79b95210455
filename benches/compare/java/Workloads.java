import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** The workloads of workloads.md. Usage: {@code java Workloads <workload> <size> [seed]}. */
public final class Workloads {
    static final long GOLDEN = 0x9E3779B97F4A7C15L;
    static final int BATCH = 256;

    /**
     * Holds each temporary tree while it is read, which makes the tree escape. The other workloads
     * store what they allocate in a long-lived structure.
     */
    static Object sink;

    public static void main(String[] args) throws InterruptedException {
        int size = args.length < 2 ? -1 : Arrays.asList("small", "default", "large", "steady").indexOf(args[1]);
        if (size < 0 || args.length > 3) {
            usage();
        }
        long seed = args.length > 2 ? Long.parseUnsignedLong(args[2]) : 1;
        Meter meter = new Meter();
        long start = System.nanoTime();
        long checksum = switch (args[0]) {
            case "trees" -> Trees.run(pick(size, 14, 20, 23), meter);
            case "gcbench" -> GcBench.run(pick(size, 13, 19, 22), seed, meter);
            case "splay" -> new Splay(seed).run(
                    pick(size, 4_000, 100_000, 1_000_000, 4_000),
                    pick(size, 16_000, 300_000, 3_000_000, 1_600_000), meter);
            case "lru" -> new Lru(pick(size, 10_000, 400_000, 4_000_000, 10_000), seed).run(
                    pick(size, 150_000, 4_000_000, 40_000_000, 15_000_000), meter);
            case "graph" -> new Graph(pick(size, 10_000, 400_000, 4_000_000, 10_000), seed).run(
                    pick(size, 50_000, 1_500_000, 15_000_000, 5_000_000), meter);
            case "pmap" -> new Pmap(pick(size, 10_000, 1_000_000, 10_000_000, 10_000), seed).run(
                    pick(size, 20_000, 600_000, 6_000_000, 2_000_000), meter);
            case "threads" -> Threads.run(
                    pick(size, 256, 8_192, 81_920), pick(size, 8_000, 600_000, 6_000_000), seed, meter);
            default -> usage();
        };
        double seconds = (System.nanoTime() - start) / 1e9;
        System.out.printf(Locale.ROOT, "workload=%s size=%s checksum=%016x seconds=%.4f max_step_ms=%.3f%n",
                args[0], args[1], checksum, seconds, meter.longest / 1e6);
    }

    static long usage() {
        System.err.println("usage: Workloads <workload> <small|default|large|steady> [seed]");
        System.exit(2);
        return 0;
    }

    /** Only some workloads have the last size. */
    static int pick(int size, int... values) {
        return size < values.length ? values[size] : (int) usage();
    }

    static long fold(long h, long x) {
        return (Long.rotateLeft(h, 5) ^ x) * GOLDEN;
    }

    static byte[] bytes(int length, long x) {
        byte[] out = new byte[length];
        Arrays.fill(out, (byte) x);
        return out;
    }

    static long digest(byte[] b) {
        return b.length + (b[0] & 0xFF) + (b[b.length - 1] & 0xFF);
    }

    static int treeBatch(int depth) {
        return Math.max(1, 8192 >> depth);
    }

    static final class Rng {
        private long state;

        Rng(long seed) {
            state = seed;
        }

        long next() {
            long z = state += GOLDEN;
            z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
            z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
            return z ^ (z >>> 31);
        }

        int below(int n) {
            return (int) (((next() >>> 32) * n) >>> 32);
        }
    }

    /** Runs the steps numbered from (inclusive) to (exclusive). */
    interface Batch {
        void run(int from, int to);
    }

    /** Cuts a loop into batches and remembers the slowest. */
    static final class Meter {
        long longest;

        void loop(int steps, int perBatch, Batch batch) {
            long last = System.nanoTime();
            for (int from = 0; from < steps; from += perBatch) {
                batch.run(from, Math.min(steps, from + perBatch));
                long now = System.nanoTime();
                longest = Math.max(longest, now - last);
                last = now;
            }
        }
    }

    static final class Trees implements Batch {
        record Node(Node left, Node right) {}

        int depth;
        long total;

        static Node build(int d) {
            return d == 0 ? new Node(null, null) : new Node(build(d - 1), build(d - 1));
        }

        static long count(Node t) {
            return t.left == null ? 1 : 1 + count(t.left) + count(t.right);
        }

        static long temporary(int d) {
            Node t = build(d);
            sink = t;
            long n = count(t);
            sink = null;
            return n;
        }

        @Override
        public void run(int from, int to) {
            for (int s = from; s < to; s++) {
                total += temporary(depth);
            }
        }

        static long run(int maxDepth, Meter meter) {
            long h = fold(0, temporary(maxDepth + 1));
            Node kept = build(maxDepth);
            for (int d = 4; d <= maxDepth; d += 2) {
                Trees round = new Trees();
                round.depth = d;
                meter.loop(1 << (maxDepth - d + 4), treeBatch(d), round);
                h = fold(h, round.total);
            }
            return fold(h, count(kept));
        }
    }

    static final class GcBench implements Batch {
        static final class Node {
            Node left, right;
            final int i, j;

            Node(Node left, Node right, int i, int j) {
                this.left = left;
                this.right = right;
                this.i = i;
                this.j = j;
            }
        }

        Rng rng;
        int depth;
        boolean downward;
        long h;

        static void populate(Node t, int d, int j) {
            if (d > 0) {
                t.left = new Node(null, null, 2 * d, j);
                t.right = new Node(null, null, 2 * d + 1, j);
                populate(t.left, d - 1, j);
                populate(t.right, d - 1, j);
            }
        }

        static Node topDown(int d, int j) {
            Node t = new Node(null, null, 0, j);
            populate(t, d, j);
            return t;
        }

        static Node bottomUp(int d, int i, int j) {
            return d == 0
                    ? new Node(null, null, i, j)
                    : new Node(bottomUp(d - 1, 2 * d, j), bottomUp(d - 1, 2 * d + 1, j), i, j);
        }

        static long sum(Node t) {
            return t == null ? 0 : t.i + t.j + sum(t.left) + sum(t.right);
        }

        void probe(Node t) {
            sink = t;
            long total = 0;
            for (long path = rng.next(); t != null; path >>>= 1) {
                total += t.i + t.j;
                t = (path & 1) == 0 ? t.left : t.right;
            }
            h = fold(h, total);
            sink = null;
        }

        void stretch(int d) {
            probe(bottomUp(d, 0, 0));
        }

        void step(int s) {
            probe(downward ? topDown(depth, s) : bottomUp(depth, 0, s));
        }

        @Override
        public void run(int from, int to) {
            for (int s = from; s < to; s++) {
                step(s);
            }
        }

        static long run(int maxDepth, long seed, Meter meter) {
            GcBench b = new GcBench();
            b.rng = new Rng(seed);
            b.stretch(maxDepth + 2);
            Node kept = topDown(maxDepth, 1);
            double[] array = new double[8 << maxDepth];
            for (int k = 0; k < array.length / 2; k++) {
                array[k] = 1.0 / (k + 1);
            }
            for (int d = 4; d <= maxDepth; d += 2) {
                int steps = 3 * ((8 << maxDepth) - 1) / ((2 << d) - 1);
                b.depth = d;
                b.downward = true;
                meter.loop(steps, treeBatch(d), b);
                b.downward = false;
                meter.loop(steps, treeBatch(d), b);
            }
            return fold(fold(b.h, sum(kept)), Double.doubleToRawLongBits(array[b.rng.below(array.length / 2)]));
        }
    }

    static final class Splay implements Batch {
        sealed interface Payload permits Branch, Leaf {}

        record Branch(Payload left, Payload right) implements Payload {}

        record Leaf(long[] words, byte[] text) implements Payload {}

        static final class Node {
            final long key;
            final Payload payload;
            Node left, right;

            Node(long key, Payload payload) {
                this.key = key;
                this.payload = payload;
            }
        }

        final Rng fresh, stale;
        Node root;
        long h;

        Splay(long seed) {
            fresh = new Rng(seed);
            stale = new Rng(seed);
        }

        static Payload payload(int d, long x) {
            if (d > 0) {
                return new Branch(payload(d - 1, 3 * x + 1), payload(d - 1, 5 * x + 2));
            }
            long[] words = new long[2 + (int) (x & 7)];
            for (int k = 0; k < words.length; k++) {
                words[k] = x + k;
            }
            return new Leaf(words, bytes(8 + (int) ((x >>> 3) & 31), x));
        }

        static long weigh(Payload p) {
            if (p instanceof Branch b) {
                return fold(weigh(b.left), weigh(b.right));
            }
            Leaf leaf = (Leaf) p;
            return leaf.words[leaf.words.length - 1] + digest(leaf.text);
        }

        static Node splay(Node t, long key) {
            Node lowHead = null, lowTail = null, highHead = null, highTail = null;
            while (key != t.key) {
                if (key < t.key) {
                    Node c = t.left;
                    if (c != null && key < c.key) {
                        t.left = c.right;
                        c.right = t;
                        t = c;
                        c = t.left;
                    }
                    if (c == null) {
                        break;
                    }
                    if (highTail == null) {
                        highHead = t;
                    } else {
                        highTail.left = t;
                    }
                    highTail = t;
                    t = c;
                } else {
                    Node c = t.right;
                    if (c != null && key > c.key) {
                        t.right = c.left;
                        c.left = t;
                        t = c;
                        c = t.right;
                    }
                    if (c == null) {
                        break;
                    }
                    if (lowTail == null) {
                        lowHead = t;
                    } else {
                        lowTail.right = t;
                    }
                    lowTail = t;
                    t = c;
                }
            }
            if (lowTail != null) {
                lowTail.right = t.left;
                t.left = lowHead;
            }
            if (highTail != null) {
                highTail.left = t.right;
                t.right = highHead;
            }
            return t;
        }

        void insert(long key) {
            Node n = new Node(key, payload(2, key));
            if (root != null) {
                Node t = splay(root, key);
                if (key < t.key) {
                    n.left = t.left;
                    n.right = t;
                    t.left = null;
                } else {
                    n.right = t.right;
                    n.left = t;
                    t.right = null;
                }
            }
            root = n;
        }

        void remove(long key) {
            Node t = splay(root, key);
            h = fold(h, weigh(t.payload));
            if (t.left == null) {
                root = t.right;
            } else {
                root = splay(t.left, key);
                root.right = t.right;
            }
        }

        static long shape(Node t) {
            return t == null ? 0 : fold(fold(shape(t.left), t.key), shape(t.right));
        }

        @Override
        public void run(int from, int to) {
            for (int s = from; s < to; s++) {
                insert(fresh.next());
                remove(stale.next());
            }
        }

        long run(int n, int steps, Meter meter) {
            for (int k = 0; k < n; k++) {
                insert(fresh.next());
            }
            meter.loop(steps, BATCH, this);
            return fold(h, shape(root));
        }
    }

    static final class Lru implements Batch {
        static final class Entry {
            final long key;
            final byte[] value;
            Entry chain, prev, next;

            Entry(long key, byte[] value) {
                this.key = key;
                this.value = value;
            }
        }

        final int n, shift;
        final Rng rng;
        final Entry[] table;
        final Entry head = new Entry(0, new byte[0]);
        long h, misses;

        Lru(int n, long seed) {
            this.n = n;
            rng = new Rng(seed);
            shift = Long.numberOfLeadingZeros(n - 1);
            table = new Entry[1 << (64 - shift)];
            head.prev = head.next = head;
        }

        int bucket(long key) {
            return (int) ((key * GOLDEN) >>> shift);
        }

        static void unlink(Entry e) {
            e.prev.next = e.next;
            e.next.prev = e.prev;
        }

        void pushFront(Entry e) {
            Entry first = head.next;
            e.prev = head;
            e.next = first;
            first.prev = e;
            head.next = e;
        }

        void add(long key) {
            Entry e = new Entry(key, bytes(16 + rng.below(185), key));
            int b = bucket(key);
            e.chain = table[b];
            table[b] = e;
            pushFront(e);
        }

        void evict() {
            Entry e = head.prev;
            unlink(e);
            int b = bucket(e.key);
            Entry p = table[b];
            if (p == e) {
                table[b] = e.chain;
            } else {
                while (p.chain != e) {
                    p = p.chain;
                }
                p.chain = e.chain;
            }
        }

        @Override
        public void run(int from, int to) {
            for (int s = from; s < to; s++) {
                long key = rng.below(1 + rng.below(1 + rng.below(9 * n / 2)));
                Entry e = table[bucket(key)];
                while (e != null && e.key != key) {
                    e = e.chain;
                }
                if (e != null) {
                    h = fold(h, digest(e.value));
                    unlink(e);
                    pushFront(e);
                } else {
                    misses++;
                    evict();
                    add(key);
                }
            }
        }

        long run(int steps, Meter meter) {
            for (int key = n - 1; key >= 0; key--) {
                add(key);
            }
            meter.loop(steps, BATCH, this);
            for (Entry e = head.next; e != head; e = e.next) {
                h = fold(h, e.key);
            }
            return fold(h, misses);
        }
    }

    static final class Graph implements Batch {
        static final class Node {
            final long id;
            Node e0, e1, e2, e3;

            Node(long id) {
                this.id = id;
            }

            Node edge(int k) {
                return (k & 2) == 0 ? ((k & 1) == 0 ? e0 : e1) : ((k & 1) == 0 ? e2 : e3);
            }

            void setEdge(int k, Node to) {
                switch (k) {
                    case 0 -> e0 = to;
                    case 1 -> e1 = to;
                    case 2 -> e2 = to;
                    default -> e3 = to;
                }
            }
        }

        final Node[] nodes;
        final Rng rng;
        long h;

        Graph(int n, long seed) {
            nodes = new Node[n];
            rng = new Rng(seed);
        }

        Node any() {
            return nodes[rng.below(nodes.length)];
        }

        Node wire(Node v) {
            v.e0 = any();
            v.e1 = any();
            v.e2 = any();
            v.e3 = any();
            return v;
        }

        @Override
        public void run(int from, int to) {
            int n = nodes.length;
            for (int s = from; s < to; s++) {
                for (int k = 0; k < 4; k++) {
                    Node source = any();
                    source.setEdge(k, any());
                }
                int i = rng.below(n);
                int j = (i + 1 + rng.below(n - 1)) % n;
                Node a = nodes[i], b = nodes[j];
                nodes[i] = wire(new Node(n + 2L * s));
                nodes[j] = wire(new Node(n + 2L * s + 1));
                a.e0 = a.e1 = a.e2 = a.e3 = b;
                b.e0 = b.e1 = b.e2 = b.e3 = a;
                Node v = any();
                long path = rng.next();
                for (int hop = 0; hop < 4; hop++, path >>>= 2) {
                    v = v.edge((int) path & 3);
                    h = fold(h, v.id);
                }
            }
        }

        long run(int steps, Meter meter) {
            for (int k = 0; k < nodes.length; k++) {
                nodes[k] = new Node(k);
            }
            for (Node v : nodes) {
                wire(v);
            }
            meter.loop(steps, BATCH, this);
            for (Node v : nodes) {
                h = fold(h, v.id + v.e0.id + v.e1.id + v.e2.id + v.e3.id);
            }
            return h;
        }
    }

    static final class Pmap implements Batch {
        record Node(long key, long value, int height, Node left, Node right) {}

        final int n;
        final Rng rng;
        final Node[] ring = new Node[64];
        long h;

        Pmap(int n, long seed) {
            this.n = n;
            rng = new Rng(seed);
        }

        static int height(Node t) {
            return t == null ? 0 : t.height;
        }

        static Node make(long key, long value, Node l, Node r) {
            return new Node(key, value, 1 + Math.max(height(l), height(r)), l, r);
        }

        static Node copy(Node t, Node l, Node r) {
            return make(t.key, t.value, l, r);
        }

        static Node balance(Node t, Node l, Node r) {
            int lean = height(l) - height(r);
            if (lean > 1) {
                if (height(l.left) >= height(l.right)) {
                    return copy(l, l.left, copy(t, l.right, r));
                }
                Node m = l.right;
                return copy(m, copy(l, l.left, m.left), copy(t, m.right, r));
            }
            if (lean < -1) {
                if (height(r.right) >= height(r.left)) {
                    return copy(r, copy(t, l, r.left), r.right);
                }
                Node m = r.left;
                return copy(m, copy(t, l, m.left), copy(r, m.right, r.right));
            }
            return copy(t, l, r);
        }

        static Node toggle(Node t, long key, long value) {
            if (t == null) {
                return make(key, value, null, null);
            }
            if (key < t.key) {
                return balance(t, toggle(t.left, key, value), t.right);
            }
            if (key > t.key) {
                return balance(t, t.left, toggle(t.right, key, value));
            }
            if (t.left == null) {
                return t.right;
            }
            if (t.right == null) {
                return t.left;
            }
            Node m = t.right;
            while (m.left != null) {
                m = m.left;
            }
            return balance(m, t.left, toggle(t.right, m.key, value));
        }

        static long lookup(Node t, long key) {
            while (t != null && t.key != key) {
                t = key < t.key ? t.left : t.right;
            }
            return t == null ? 0 : t.value;
        }

        static Node span(int lo, int hi) {
            if (lo == hi) {
                return null;
            }
            int mid = (lo + hi) / 2;
            return make(2L * mid, mid + 1, span(lo, mid), span(mid + 1, hi));
        }

        static long shape(Node t) {
            return t == null ? 0 : fold(fold(shape(t.left), t.key + t.value), shape(t.right));
        }

        @Override
        public void run(int from, int to) {
            for (int s = from; s < to; s++) {
                long key = rng.below(2 * n);
                ring[(s + 1) & 63] = toggle(ring[s & 63], key, s + 1);
                h = fold(h, lookup(ring[rng.below(64)], key));
            }
        }

        void setUp() {
            Arrays.fill(ring, span(0, n));
        }

        long run(int steps, Meter meter) {
            setUp();
            meter.loop(steps, BATCH, this);
            return fold(h, shape(ring[steps & 63]));
        }
    }

    static final class Threads {
        record Node(long value, Node left, Node right) {}

        static Node build(int d, long v) {
            return d == 0 ? new Node(v, null, null) : new Node(v, build(d - 1, v + 1), build(d - 1, v + 2));
        }

        static long sum(Node t) {
            return t.left == null ? t.value : t.value + sum(t.left) + sum(t.right);
        }

        static final class Worker extends Thread implements Batch {
            final AtomicReferenceArray<Node> slots;
            final int me, steps;
            final long seed;
            final Meter meter = new Meter();
            long state, h;

            Worker(AtomicReferenceArray<Node> slots, int me, int steps, long seed) {
                this.slots = slots;
                this.me = me;
                this.steps = steps;
                this.seed = seed;
            }

            @Override
            public void run() {
                state = seed + me;
                meter.loop(steps, BATCH, this);
            }

            @Override
            public void run(int from, int to) {
                // Hot state is local to the batch so that the threads write to no common cache line.
                Rng rng = new Rng(state);
                long hash = h;
                int half = slots.length() / 2;
                for (int s = from; s < to; s++) {
                    Node t = build(6, rng.next());
                    hash = fold(hash, sum(t));
                    if (s % 16 == 0) {
                        slots.setRelease(me * half + rng.below(half), t);
                    } else if (s % 16 == 8) {
                        Node theirs = slots.getAcquire((1 - me) * half + rng.below(half));
                        hash = fold(hash, sum(theirs) - 127 * theirs.value);
                    }
                }
                state = rng.state;
                h = hash;
            }
        }

        static long run(int n, int steps, long seed, Meter meter) throws InterruptedException {
            AtomicReferenceArray<Node> slots = new AtomicReferenceArray<>(n);
            for (int k = 0; k < n; k++) {
                slots.setPlain(k, build(6, k));
            }
            Worker[] workers = {new Worker(slots, 0, steps, seed), new Worker(slots, 1, steps, seed)};
            for (Worker w : workers) {
                w.start();
            }
            long h = 0;
            for (Worker w : workers) {
                w.join();
                h = fold(h, w.h);
                meter.longest = Math.max(meter.longest, w.meter.longest);
            }
            for (int k = 0; k < n; k++) {
                h = fold(h, sum(slots.get(k)));
            }
            return h;
        }
    }
}
